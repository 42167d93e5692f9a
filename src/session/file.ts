import { join } from 'node:path';
import { readJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';

/** Exists from the opening of a factory session until its receipt is written. A later lull may be the one to read it. */
export interface SessionFile {
  id: string;
  startedAt: number;
  /** lull.ini as it was at the start. */
  configText: string;
  /** The allowlisted variables that turns and gates get. */
  environment: Record<string, string>;
}

export function sessionFilePath(paths: Paths): string {
  return join(paths.state, 'session.json');
}

export function readSessionFile(paths: Paths): SessionFile | undefined {
  return readJson<SessionFile>(sessionFilePath(paths));
}

/** `lull-session.service` knows these by name, and says what each means. */
export function markPath(paths: Paths, mark: 'opening' | 'ticket' | 'stopped'): string {
  return join(paths.runtime, mark);
}
