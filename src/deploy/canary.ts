import { mkdirSync, mkdtempSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { failed } from '../base/errors.ts';
import type { Environment } from '../base/paths.ts';
import { runShell } from '../base/shell.ts';
import { formatDuration } from '../base/time.ts';
import { removeTree } from './copy.ts';
import { deployLimits } from './limits.ts';

export interface Trial {
  /** The installed path. */
  target: string;
  /** An empty folder that stands for the home, and holds every XDG folder but the runtime one. */
  home: string;
  /** Runs a shell line in the target and returns its stdout. It throws unless the line exits with 0. */
  run(line: string): Promise<string>;
}

/** A shell line, or a function that says what it saw and throws to fail the deployment. */
export type Canary = string | ((trial: Trial) => Promise<string>);

export interface CanaryResult {
  target: string;
  passed: string;
}

export interface CanaryOptions {
  canary?: Canary;
  canaryTimeoutMs?: number;
}

export async function runCanary(
  { PATH, LANG }: Environment,
  target: string,
  canary: Canary,
  { canaryTimeoutMs: timeoutMs = deployLimits.canaryMs, signal }: CanaryOptions & { signal: AbortSignal },
): Promise<CanaryResult> {
  const root = mkdtempSync(join(tmpdir(), 'lull-canary-'));
  const home = join(root, 'home');
  const folders = {
    HOME: home,
    XDG_CONFIG_HOME: join(home, '.config'),
    XDG_STATE_HOME: join(home, '.local/state'),
    XDG_DATA_HOME: join(home, '.local/share'),
    XDG_CACHE_HOME: join(home, '.cache'),
    // Left unset, programs would find the real manager and keyring under /run/user.
    XDG_RUNTIME_DIR: join(root, 'run'),
    TMPDIR: join(root, 'tmp'),
  };
  const run = async (line: string): Promise<string> => {
    signal.throwIfAborted();
    const cwd = statSync(target).isDirectory() ? target : dirname(target);
    const options = { cwd, env: { PATH, LANG, ...folders, LULL_TARGET: target }, timeoutMs, signal };
    const { exitCode, timedOut, stdout, stderr } = await runShell(line, options);
    if (exitCode === 0) return stdout;
    const ending = exitCode === null ? 'was killed' : `exited with ${exitCode}`;
    const how = timedOut ? `did not end within ${formatDuration(timeoutMs)}` : ending;
    throw failed(`The canary ${how} in ${target}. Correct the candidate or the canary.\n${stdout}${stderr}`.trimEnd());
  };
  try {
    for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (typeof canary !== 'string') return { target, passed: await canary({ target, home, run }) };
    await run(canary);
    // The line itself may hold a secret, and a receipt lasts.
    return { target, passed: 'the canary command exited with 0' };
  } finally {
    removeTree(root);
  }
}
