import { join } from 'node:path';
import { readJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import { assignments, nameOf, type Variables } from './identity.ts';

export interface DeskRecord {
  /** What was applied last; null after `lull desk clear`. */
  variables: Variables | null;
  /** The SHA-256 of the environment.d file as lull wrote it, by path. */
  files: Record<string, string>;
}

export function deskRecordPath(paths: Paths): string {
  return join(paths.state, 'desk.json');
}

export function readDeskRecord(paths: Paths): DeskRecord | undefined {
  return readJson<DeskRecord>(deskRecordPath(paths));
}

/** uwsm can bring back any value that this manager has had, so they are kept for as long as the manager lives. */
export function pastValuesPath(paths: Paths): string {
  return join(paths.runtime, 'desk-past.json');
}

/** Each `NAME=value` that lull has given this manager. */
export function readPastValues(paths: Paths): string[] {
  const past = readJson<string[]>(pastValuesPath(paths)) ?? [];
  return [...new Set([...past, ...assignments(readDeskRecord(paths)?.variables ?? {})])];
}

/** Those of the past values whose names are no longer wanted. */
export function retiredValues(paths: Paths, wanted: Variables): string[] {
  return readPastValues(paths).filter((assignment) => !Object.hasOwn(wanted, nameOf(assignment)));
}
