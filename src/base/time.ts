const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;

const unitSpellings: [names: string, ms: number][] = [
  ['us usec', 0.001],
  ['ms msec', 1],
  [' s sec second seconds', second],
  ['m min minute minutes', minute],
  ['h hr hour hours', hour],
  ['d day days', day],
  ['w week weeks', 7 * day],
];
const unitMs = new Map(unitSpellings.flatMap(([names, ms]) => names.split(' ').map((name) => [name, ms] as const)));

export const durationHint = 'a duration such as 500ms, 90s, 10min or 1h 30m';

/** Reads a duration as systemd writes it, in milliseconds; undefined if it is none, or longer than a year. */
export function parseDuration(text: string): number | undefined {
  const input = text.trim();
  let totalMs = 0;
  let read = 0;
  for (const [part, amount, unit = ''] of input.matchAll(/(\d+(?:\.\d+)?)\s*([a-z]*)\s*/giy)) {
    // To systemd a capital M is a month, to most people a minute: neither is safe to guess.
    totalMs += Number(amount) * ((unit === 'M' ? undefined : unitMs.get(unit.toLowerCase())) ?? Number.NaN);
    read += part.length;
  }
  return read > 0 && read === input.length && totalMs <= 366 * day ? Math.round(totalMs) : undefined;
}

/** A duration for people, in its two largest units. */
export function formatDuration(ms: number): string {
  if (ms < second) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < minute) return `${Math.floor(ms / second)} s`;
  if (ms < hour) return `${Math.floor(ms / minute)} min`;
  const [large, largeName, small, smallName] = ms < day ? [hour, 'h', minute, 'min'] : [day, 'd', hour, 'h'];
  const rest = Math.floor((ms % large) / small);
  return `${Math.floor(ms / large)} ${largeName}${rest ? ` ${rest} ${smallName}` : ''}`;
}

export function iso(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

/** As `iso`, but on the local clock and with no zone. */
export function localIso(epochMs: number): string {
  return iso(epochMs - new Date(epochMs).getTimezoneOffset() * minute).slice(0, -1);
}

/** One moment on both clocks. The monotonic one is shared by all processes, and ignores suspend and clock changes. */
export interface Moment {
  epochMs: number;
  monotonicMs: number;
}

export function now(): Moment {
  return { epochMs: Date.now(), monotonicMs: Number(process.hrtime.bigint() / 1_000_000n) };
}

/** `setTimeout` fires at once for anything longer than about 24 days. */
export function timerMs(ms: number): number {
  return Math.min(Math.max(0, Math.ceil(ms)), 2 ** 31 - 1);
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, timerMs(ms)));
}
