import { join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { readJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import type { Context } from '../context.ts';
import { assignments, identityOf, nameOf, type Variables } from './identity.ts';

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

/** Whether `lull desk clear` was the last change. */
export function isCleared(paths: Paths): boolean {
  return readDeskRecord(paths)?.variables === null;
}

/** The identity of lull.ini. A typo there must not lock a person out of their terminal, so then it is the last applied. */
export function currentIdentity(context: Context): { variables: Variables; problem: string | null } {
  try {
    return { variables: identityOf(context.fileConfig()), problem: null };
  } catch (error) {
    const variables = readDeskRecord(context.paths)?.variables;
    if (!variables) throw error;
    return { variables, problem: messageOf(error) };
  }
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
