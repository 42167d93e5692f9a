export const exitCodes = { failed: 1, usage: 2, off: 3, refused: 4 } as const;

/** An error for a person: its message says what failed, why, and what to do next. */
export class LullError extends Error {
  override readonly name = 'LullError';
  readonly exitCode: number;

  constructor(exitCode: number, message: string, cause?: unknown) {
    super(message, { cause });
    this.exitCode = exitCode;
  }
}

export function failed(message: string, cause?: unknown): LullError {
  return new LullError(exitCodes.failed, message, cause);
}

/** Bad usage or configuration. */
export function badUsage(message: string): LullError {
  return new LullError(exitCodes.usage, message);
}

/** A guard said no, and nothing was changed. */
export function refused(message: string): LullError {
  return new LullError(exitCodes.refused, message);
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or driver error. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}
