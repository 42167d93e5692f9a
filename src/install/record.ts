import { join } from 'node:path';
import { readJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';

export type LullWords = readonly [node: string, script: string];

export interface InstallRecord {
  /** The installer's `PATH`: a start from a menu or from systemctl has no shell profile to find programs with. */
  path: string;
  /** The Node and the script that the files name. */
  command: LullWords;
  /** The SHA-256 of each file as lull wrote it, by path. */
  files: Record<string, string>;
}

export function installRecordPath(paths: Paths): string {
  return join(paths.state, 'installed.json');
}

export function readInstallRecord(paths: Paths): InstallRecord | undefined {
  return readJson<InstallRecord>(installRecordPath(paths));
}
