// A job is one turn, gate or set-up. Its starter and its runner talk through these files, so either may die alone.
import { join } from 'node:path';
import type { Conversation, StreamSummary } from '../agents/adapter.ts';
import type { Paths } from '../base/paths.ts';
import type { AdapterName } from '../config/config.ts';

export interface JobSpec {
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
  stdin?: string;
  timeoutMs: number;
  /** Values that must not reach the log. */
  secrets?: string[];
  agent?: { adapter: AdapterName; conversation: Conversation | null; tokenLimit: number };
}

export interface JobResult {
  end: 'exited' | 'timeout' | 'token-limit' | 'interrupted';
  /** Null if it did not exit by itself. */
  exitCode: number | null;
  /** The end of its output. */
  tail: string;
  startedAt: number;
  durationMs: number;
  agent?: StreamSummary;
}

export interface JobFiles {
  /** It holds credentials, so it is in the runtime folder, and the runner removes it once read. */
  spec: string;
  /** Made just before the command starts: without it, the command never ran. */
  log: string;
  result: string;
}

export function jobFiles(paths: Paths, unit: string): JobFiles {
  const name = unit.replace(/^lull-|\.service$/g, '');
  return {
    spec: join(paths.runtime, 'jobs', `${name}.json`),
    log: join(paths.logs, `${name}.log`),
    result: join(paths.logs, `${name}.result.json`),
  };
}

/** Lists the units of a note's gates, one a line. A gate serves many notes, and has no row in the catalog until it ends. */
export function gateListPath(paths: Paths, note: string): string {
  return join(paths.logs, `gate-of-${note}.list`);
}
