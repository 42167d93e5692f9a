import { now } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import { readPhase } from '../session/phase.ts';
import { factoryUnits, jobKindOf } from '../systemd/names.ts';
import type { Finding } from './finding.ts';
import { hasPolledSources, type Outside, readPolled } from './snapshot.ts';

/** Looks outside the catalog again and again: it has the units signal their changes, and polls no more than it must. */
export class Observer {
  readonly #context: Context;
  #jobs: string[] = [];
  #polled: { findings: Finding[]; atMs: number } | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  async #readUnits(): ReturnType<typeof readPhase> {
    const { manager } = this.#context;
    await manager.watch([...factoryUnits, ...this.#jobs]);
    const seen = await readPhase(this.#context);
    const before = this.#jobs;
    this.#jobs = [...seen.units.keys()].filter(jobKindOf);
    await Promise.all(before.filter((name) => !seen.units.has(name)).map((name) => manager.unwatch(name)));
    // A job that is new may have ended before it was watched.
    return this.#jobs.every((name) => before.includes(name)) ? seen : this.#readUnits();
  }

  /** `fresh` asks the polled sources even if their last answer is recent. */
  async look(config: Config, { fresh = false } = {}): Promise<Outside> {
    let seen = await this.#readUnits();
    if (seen.phase === 'off' || !hasPolledSources(config)) {
      this.#polled = undefined;
    } else if (fresh || !this.nextPollMs(config)) {
      this.#polled = { findings: await readPolled(this.#context, config), atMs: now().monotonicMs };
      seen = await this.#readUnits();
    }
    return { ...seen, polled: this.#polled?.findings ?? [] };
  }

  /** Undefined if there is nothing to poll. */
  nextPollMs(config: Config): number | undefined {
    return this.#polled && Math.max(0, this.#polled.atMs + config.idle.pollMs - now().monotonicMs);
  }
}
