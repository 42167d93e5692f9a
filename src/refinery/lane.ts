// One tool's share of the refinery: one round at a time, and another try for parked work when the target has moved.
import { type FSWatcher, watch } from 'node:fs';
import { dirname, join } from 'node:path';
import { failed, messageOf } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { sleep } from '../base/time.ts';
import { isCatalogError } from '../catalog/catalog.ts';
import type { Db } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { commonDir } from '../git/git.ts';
import { readTarget, type Target } from '../git/target.ts';
import type { ServiceTools } from '../service/service.ts';
import { type Candidate, gatheringMs, mayMerge, type Queued, releaseBatch, takeBatch, unpark } from './queue.ts';
import { Round } from './round.ts';
import { park } from './verdict.ts';

/** Rounds in a row that may break off, as when a remote cannot be reached, before their work is parked. */
const maxMishaps = 3;
const mishapPauseMs = 1000;

export class Lane {
  readonly #tools: ServiceTools;
  readonly #name: string;
  #mishaps = 0;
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

    const waitMs = await catalog.read((tx) => gatheringMs(tx, catalog.desk, this.#name, ready));
    if (waitMs > 0) return waitMs;
    const batch = await catalog.write((tx) => this.#take(tx));
    if (batch.length > 0) void this.#play(batch);
    return undefined;
  }

  async #take(tx: Db): Promise<Candidate[]> {
    const { desk } = this.#tools.catalog;
    return (await mayMerge(tx, desk)) ? takeBatch(tx, desk, this.#name) : [];
  }

  #tool(): Tool {
    const tool = this.#tools.config.tools.get(this.#name);
    if (!tool) throw failed(`lull.ini has no [tool.${this.#name}]`);
    return tool;
  }

  async #play(batch: Candidate[]): Promise<void> {
    const { log, wake } = this.#tools;
    this.playing = true;
    try {
      const target = await readTarget(this.#tool());
      this.#parkedAt ??= target;
      await new Round(this.#tools, this.#tool(), target).play(batch);
      this.#mishaps = 0;
    } catch (error) {
      log('error', messageOf(error));
      if (!isCatalogError(error) && ++this.#mishaps >= maxMishaps) {
        this.#mishaps = 0;
        const need = `cannot be merged (${oneLine(messageOf(error), 400)}): put that right`;
        await park(this.#tools, batch, need).catch((another: unknown) => log('error', messageOf(another)));
      } else await sleep(mishapPauseMs);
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
