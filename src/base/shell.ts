import { spawn } from 'node:child_process';
import { limits } from './limits.ts';
import type { Environment } from './paths.ts';
import { timerMs } from './time.ts';

export interface ShellResult {
  /** Null if it timed out, was killed or could not start. */
  exitCode: number | null;
  timedOut: boolean;
  /** The start of each stream. */
  stdout: string;
  stderr: string;
}

/** Runs a short shell line, such as a probe, in a process group that is killed as it ends, times out or is aborted. */
export function runShell(
  line: string,
  options: { cwd: string; env: Environment; timeoutMs: number; signal?: AbortSignal },
): Promise<ShellResult> {
  const { cwd, env, timeoutMs, signal } = options;
  const child = spawn('/bin/sh', ['-c', line], { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const result: ShellResult = { exitCode: null, timedOut: false, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (chunk: string) => {
      result[name] += chunk.slice(0, limits.tailBytes - result[name].length);
    });
  }
  const end = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group is empty already.
    }
    // A child that left the group may still hold the pipes.
    setTimeout(() => child.stdio.map((stream) => stream?.destroy()), 100).unref();
  };
  const timer = setTimeout(() => {
    result.timedOut = true;
    end();
  }, timerMs(timeoutMs));
  signal?.addEventListener('abort', end);
  child.on('exit', end).on('error', (error) => {
    result.stderr = error.message;
  });
  return new Promise((resolve) =>
    child.on('close', (exitCode) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve({ ...result, exitCode: child.pid ? exitCode : null });
    }),
  );
}
