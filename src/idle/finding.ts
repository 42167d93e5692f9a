export const sourceNames = ['agents', 'runs', 'refinery', 'queue', 'deadlines', 'holds'] as const;
export type Source = (typeof sourceNames)[number] | `probe:${string}`;

/** One piece of work, or one thing that could not be read. */
export interface Finding {
  source: Source;
  /** `parked` needs a person, and does not keep the factory on. `clear` only says that a probe has answered. */
  verdict: 'busy' | 'unknown' | 'parked' | 'clear';
  id: string;
  detail: string;
  /** A drain waits for it. */
  inFlight?: boolean;
  /** It may change with no event after this long. */
  recheckMs?: number;
}
