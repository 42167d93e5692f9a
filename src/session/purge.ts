import { withoutPasswords } from '../base/text.ts';
import type { Context } from '../context.ts';
import type { PurgeResult } from './audit.ts';

const timeoutMs = 60_000;

/** Runs `[stop] purge`, which clears an adopted factory's own mail. */
export async function runPurge(context: Context, line: string): Promise<PurgeResult> {
  const { runUserCommand } = await import('./user-command.ts');
  const { exitCode, timedOut, stdout, stderr } = await runUserCommand(context, line, timeoutMs);
  const output = `${stdout}${stderr}${timedOut ? `\nNo result within ${timeoutMs / 1000} s.` : ''}`;
  return { ok: exitCode === 0, exitCode, output: withoutPasswords(output.trim()) };
}
