export const sourceNames = ['agents', 'runs', 'refinery', 'queue', 'deadlines', 'holds'] as const;
export type Source = (typeof sourceNames)[number] | `probe:${string}`;

/**
 * What other code must know of a finding, whatever its wording. `catalog`: the catalog cannot be read. `login`: its role
 * cannot log in. `person`: the person parked it. `behind`: it comes after other parked work.
 */
export type Cause = 'catalog' | 'login' | 'person' | 'behind';

/** One piece of work, or one thing that could not be read. */
export interface Finding {
  source: Source;
  /** `parked` needs a person, and does not keep the factory on. `clear` only says that a probe has answered. */
  verdict: 'busy' | 'unknown' | 'parked' | 'clear';
  id: string;
  detail: string;
  cause?: Cause;
  /** A drain waits for it. */
  inFlight?: boolean;
  /** It may change with no event after this long. */
  recheckMs?: number;
}
