/** A `problem` stops lull from doing its job. A `warning` may be as the person wants it. */
export type Level = 'ok' | 'warning' | 'problem';

export interface Finding {
  level: Level;
  detail: string;
  /** Null when there is nothing to do. */
  remedy: string | null;
  /** What `--fix` runs. It must lose nothing and start nothing. */
  fix?: () => Promise<unknown>;
}

export function ok(detail: string): Finding {
  return { level: 'ok', detail, remedy: null };
}

export function warning(detail: string, remedy: string): Finding {
  return { level: 'warning', detail, remedy };
}

export function problem(detail: string, remedy: string, fix?: Finding['fix']): Finding {
  return { level: 'problem', detail, remedy, fix };
}

/** The findings, or if there are none, that all is well. */
export function orOk(findings: Finding[], detail: string): Finding[] {
  return findings.length > 0 ? findings : [ok(detail)];
}
