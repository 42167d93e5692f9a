import { renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import type { Paths } from '../base/paths.ts';
import { now } from '../base/time.ts';
import { type ServiceName, serviceNames } from '../config/config.ts';
import type { Log } from './service.ts';

export type LogName = ServiceName | 'idle-watch';
export const logNames: readonly LogName[] = [...serviceNames, 'idle-watch'];

export function serviceLogPath(paths: Paths, name: LogName): string {
  return join(paths.logs, `${name}.log`);
}

/** Between sessions, moves each long log aside. */
export function rotateServiceLogs(paths: Paths): void {
  for (const file of logNames.map((name) => serviceLogPath(paths, name))) {
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > limits.logBytes / 2) renameSync(file, `${file}.1`);
  }
}

/** Logs to stderr, so to the journal, and to a file for `lull logs`, as not every manager has a journal. */
export async function openLog(paths: Paths, name: LogName): Promise<Log> {
  const { default: pino } = await import('pino');
  const streams = [2, serviceLogPath(paths, name)].map((dest) => ({
    // A full disk must not end a service.
    stream: pino.destination({ dest, sync: true, mode: 0o600, maxLength: limits.textBytes }).on('error', () => {}),
  }));
  const logger = pino({ base: { name }, timestamp: pino.stdTimeFunctions.isoTime }, pino.multistream(streams));
  return (level, message, fields = {}) => logger[level](fields, message);
}

const repeatGapMs = 10 * 60_000;

/** Returns a function that logs errors. One that comes again and again, as on each retry, is logged only now and then. */
export function errorLog(log: Log): (error: unknown) => void {
  let last = { message: '', atMs: 0 };
  return (error) => {
    const seen = { message: messageOf(error), atMs: now().monotonicMs };
    if (seen.message === last.message && seen.atMs - last.atMs < repeatGapMs) return;
    last = seen;
    log('error', seen.message);
  };
}
