import { timerMs } from '../base/time.ts';

/** Reads the state and acts on it. Returns how soon to look again if no event comes first; undefined for never. */
export type Look = () => Promise<number | undefined>;

/** The nearest of some delays. */
export function soonest(...delaysMs: (number | undefined)[]): number | undefined {
  const known = delaysMs.filter((delayMs) => delayMs !== undefined);
  return known.length > 0 ? known.reduce((a, b) => Math.min(a, b)) : undefined;
}

const firstRetryMs = 100;
const longestRetryMs = 5000;

/** Runs one look at a time. Wakes during a look add up to one more, so a doubled event is harmless and none is lost. */
export class Loop {
  readonly #look: Look;
  readonly #onError: (error: unknown) => void;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #again = false;
  #retryMs = firstRetryMs;
  #stopped = false;

  constructor(look: Look, onError: (error: unknown) => void) {
    this.#look = look;
    this.#onError = onError;
  }

  /** Resolves when there is nothing more to look at. It never rejects. */
  readonly wake = (): Promise<void> => {
    this.#again = true;
    this.#running ??= Promise.resolve().then(() => this.#run());
    return this.#running;
  };

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #run(): Promise<void> {
    while (this.#again && !this.#stopped) {
      this.#again = false;
      clearTimeout(this.#timer);
      let delayMs: number | undefined;
      try {
        delayMs = await this.#look();
        this.#retryMs = firstRetryMs;
      } catch (error) {
        this.#onError(error);
        // The failed look's own writes must not wake the next one at once.
        await new Promise((resolve) => setTimeout(resolve, firstRetryMs));
        delayMs = this.#retryMs;
        this.#retryMs = Math.min(2 * this.#retryMs, longestRetryMs);
      }
      if (delayMs !== undefined && !this.#stopped) this.#timer = setTimeout(this.wake, timerMs(delayMs));
    }
    this.#running = undefined;
  }
}
