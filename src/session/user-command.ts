import { runShell, type ShellResult } from '../base/shell.ts';
import type { Context } from '../context.ts';
import { sessionEnvironment } from './environment.ts';
import { readSessionFile } from './file.ts';

/** Runs a probe or the purge as a replaced service would see things, so that the result is the same for any caller. */
export async function runUserCommand(context: Context, line: string, timeoutMs: number): Promise<ShellResult> {
  const { PATH, XDG_CONFIG_HOME, XDG_STATE_HOME } =
    readSessionFile(context.paths)?.environment ?? sessionEnvironment(context);
  const env = { ...(await context.manager.environment()), PATH, XDG_CONFIG_HOME, XDG_STATE_HOME };
  return runShell(line, { cwd: context.paths.home, env, timeoutMs });
}
