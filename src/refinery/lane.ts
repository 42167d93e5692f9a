// One tool's share of the refinery: one round at a time, and another try for parked work when the target has moved.
import { type FSWatcher, watch } from 'node:fs';
import { dirname, join } from 'node:path';
import { failed, messageOf } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { now, sleep } from '../base/time.ts';
import { CatalogError } from '../catalog/catalog.ts';
import type { Db } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { mergeTurn } from '../fleet/merger.ts';
import { commonDir } from '../git/git.ts';
import { readTarget, type Target } from '../git/target.ts';
import type { ServiceTools } from '../service/service.ts';
import { type Candidate, gatheringMs, mayMerge, type Queued, releaseBatch, takeBatch, unpark } from './queue.ts';
import { Round } from './round.ts';
import { park } from './verdict.ts';

/** After each round in a row that breaks off, as when a remote cannot be reached. After one more, its work is parked. */
const mishapPausesMs = [1000, 2000, 5000];
const catalogPauseMs = 1000;

/** How long a desk that has waited longer gets to take its turn. Its refinery may be down, so not for ever. */
const courtesyMs = 2000;

export class Lane {
  readonly #tools: ServiceTools;
  readonly #name: string;
  #mishaps = 0;
  #behindSinceMs: number | undefined;
  /** The target as it stood before the round that first parked work that is parked now. */
  #parkedAt: Target | undefined;
  #watcher: FSWatcher | undefined;
  #mayHaveMoved = false;
  playing = false;

  constructor(tools: ServiceTools, name: string) {
    this.#tools = tools;
    this.#name = name;
  }

  /** `queue` must have been read while no round was playing. Returns how soon to look again. */
  async look(queue: readonly Queued[]): Promise<number | undefined> {
    const { catalog } = this.#tools;
    const ready = queue.filter(({ parked }) => parked === null);
    if (ready.length === queue.length) this.#forgetParked();
    if (ready.length === 0) return queue.length > 0 ? void (await this.#retryIfMoved()) : undefined;
    if (ready.some(({ state }) => state === 'gating'))
      await catalog.write((tx) => releaseBatch(tx, catalog.desk, this.#name));

    const [turn, gatherMs] = await catalog.read(
      async (tx) => [await this.#turn(tx), await gatheringMs(tx, catalog.desk, this.#name, ready)] as const,
    );
    const { monotonicMs } = now();
    this.#behindSinceMs = turn === 'behind' ? (this.#behindSinceMs ?? monotonicMs) : undefined;
    // The end of the other desk's round is a write, and so is its takeover; this is for when no desk takes over.
    if (turn === 'taken') return this.#tools.config.catalog.leaseMs;
    const waitMs = Math.max(gatherMs, this.#behindSinceMs ? this.#behindSinceMs + courtesyMs - monotonicMs : 0);
    if (waitMs > 0) return waitMs;
    const batch = await catalog.write((tx) => this.#take(tx));
    if (batch.length > 0) void this.#play(batch);
    return undefined;
  }

  async #take(tx: Db): Promise<Candidate[]> {
    const { desk, driver } = this.#tools.catalog;
    await driver.lock(tx, `merger of ${this.#name}`);
    return (await mayMerge(tx, desk)) && (await this.#turn(tx)) !== 'taken' ? takeBatch(tx, desk, this.#name) : [];
  }

  async #turn(tx: Db): ReturnType<typeof mergeTurn> {
    const { desk, driver } = this.#tools.catalog;
    return driver.engine === 'postgres' ? mergeTurn(tx, desk, this.#name) : 'ours';
  }

  #tool(): Tool {
    const tool = this.#tools.config.tools.get(this.#name);
    if (!tool) throw failed(`lull.ini has no [tool.${this.#name}]`);
    return tool;
  }

  async #play(batch: Candidate[]): Promise<void> {
    const { log, wake } = this.#tools;
    this.playing = true;
    this.#behindSinceMs = undefined;
    try {
      const target = await readTarget(this.#tool());
      this.#parkedAt ??= target;
      await new Round(this.#tools, this.#tool(), target).play(batch);
      this.#mishaps = 0;
    } catch (error) {
      log('error', messageOf(error));
      const pauseMs = error instanceof CatalogError ? catalogPauseMs : mishapPausesMs[this.#mishaps++];
      if (pauseMs === undefined) {
        this.#mishaps = 0;
        const need = `cannot be merged (${oneLine(messageOf(error), 400)}): put that right`;
        await park(this.#tools, batch, need).catch((another: unknown) => log('error', messageOf(another)));
      } else await sleep(pauseMs);
    }
    this.playing = false;
    this.#mayHaveMoved = true;
    wake();
  }

  #forgetParked(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
    this.#parkedAt = undefined;
  }

  /** A remote cannot signal, and is not polled: it is read again only after a round. */
  async #watchTarget(tool: Tool, { branch }: Target): Promise<void> {
    if (this.#watcher || tool.remote) return;
    const ref = join(await commonDir(tool.path), 'refs/heads', branch);
    this.#watcher = watch(dirname(ref), () => {
      this.#mayHaveMoved = true;
      this.#tools.wake();
    }).on('error', () => {});
  }

  async #retryIfMoved(): Promise<void> {
    const { catalog, log } = this.#tools;
    const before = this.#parkedAt;
    if (!before || !this.#mayHaveMoved) return;
    this.#mayHaveMoved = false;
    const warn = (error: unknown): undefined => void log('warn', messageOf(error));
    await this.#watchTarget(this.#tool(), before).catch(warn);
    const tip = (await readTarget(this.#tool()).catch(warn))?.tip;
    if (tip && tip !== before.tip) await catalog.write((tx) => unpark(tx, catalog.desk, this.#name));
  }
}
