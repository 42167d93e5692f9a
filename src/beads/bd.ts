import { execa } from 'execa';
import { failed } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { formatDuration } from '../base/time.ts';
import type { Context } from '../context.ts';
import { sessionEnvironment } from '../session/environment.ts';
import { readSessionFile } from '../session/file.ts';
import { bdVariables, type ServerSettings } from './settings.ts';

export const bdTimeoutMs = 25_000;

/** Left to itself, bd files issues in other repositories, writes backups and pushes. */
const restraints = { BD_ROUTING_MODE: 'explicit', BD_BACKUP_ENABLED: 'false', BD_DOLT_AUTO_PUSH: 'false' };

export interface BdOptions {
  actor?: string;
  input?: string;
}

/** Runs bd in a workspace of lull's own, where no redirect file, hook or stray variable can reach it. */
export async function runBd(
  context: Context,
  settings: ServerSettings,
  folder: string,
  args: readonly string[],
  { actor = context.config().desk.actor, input = '' }: BdOptions = {},
): Promise<string> {
  const base = sessionEnvironment(context);
  const PATH = [readSessionFile(context.paths)?.environment.PATH, base.PATH].filter(Boolean).join(':');
  const result = await execa('bd', [`--actor=${actor}`, ...args], {
    cwd: folder,
    env: { ...base, PATH, ...restraints, ...bdVariables(settings, folder) },
    extendEnv: false,
    input,
    timeout: bdTimeoutMs,
    killSignal: 'SIGKILL',
    reject: false,
    // As for git: its signal handler can lose a stop's SIGTERM.
    cleanup: false,
  });
  if (!result.failed) return result.stdout;
  if (result.code === 'ENOENT')
    throw failed('bd is not on PATH. Install Beads, and start lull from a shell that has it.');
  const said = `${result.stderr}\n${result.stdout}`;
  const why = result.timedOut
    ? `no answer within ${formatDuration(bdTimeoutMs)}`
    : oneLine(said.slice(Math.max(0, said.search(/^Error/m))), 500) ||
      `it ended with ${result.signal ?? result.exitCode}`;
  throw failed(`bd ${args[0]} failed: ${why}`);
}
