// `lull logs`, from files alone: not every user manager has a journal.
import { watch } from 'node:fs';
import { basename } from 'node:path';
import { makePrivateDir } from '../base/files.ts';
import type { Context } from '../context.ts';
import { Loop } from '../service/loop.ts';
import { lastLines, linesAfter, type Position } from './file.ts';
import { type Source, sourcesOf } from './sources.ts';

export interface LogLine {
  /** A service's name, or a job's, such as `turn 12`. */
  source: string;
  /** Only the lines of lull's own services have a time and a level. */
  at: string | null;
  level: 'info' | 'warn' | 'error' | null;
  text: string;
}

export interface LogQuery {
  /** A seat, note, goal or service. Without it: all services. */
  name?: string;
  lines?: number;
}

const defaultLines = 100;

/** A replaced service writes whatever it likes into the same file. */
function parseRecord(line: string): Omit<LogLine, 'source'> | undefined {
  try {
    const { level, time, name, msg, ...fields } = JSON.parse(line) as Record<string, unknown>;
    if (typeof level !== 'number' || typeof time !== 'string' || !name || typeof msg !== 'string') return undefined;
    const details = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
    const at = new Date(time).toISOString();
    return { at, level: level >= 50 ? 'error' : level >= 40 ? 'warn' : 'info', text: msg + details.join('') };
  } catch {
    return undefined;
  }
}

function lineOf({ name, isService }: Source, line: string): LogLine {
  const record = isService && line.startsWith('{"level"') ? parseRecord(line) : undefined;
  return { source: name, ...(record ?? { at: null, level: null, text: line.replace(/\r$/, '') }) };
}

function readRecent(sources: Source[], count: number, positions: Map<string, Position | undefined>): LogLine[] {
  const found: { line: LogLine; order: number }[][] = [];
  let wanted = count;
  for (const source of sources.toReversed()) {
    const { lines, changedAt, position } = lastLines(source.path, wanted);
    positions.set(source.path, position);
    if (!source.isService) wanted -= lines.length;
    // A line with no time was written no later than the one after it.
    let order = source.isService ? changedAt : 0;
    const newestFirst = lines.reverse().map((text) => {
      const line = lineOf(source, text);
      if (line.at) order = Date.parse(line.at);
      return { line, order };
    });
    found.unshift(newestFirst.reverse());
  }
  const merged = found.flat().sort((a, b) => a.order - b.order);
  return merged.slice(Math.max(0, merged.length - count)).map(({ line }) => line);
}

/** The last lines, oldest first. */
export async function readLogs(context: Context, { name, lines = defaultLines }: LogQuery = {}): Promise<LogLine[]> {
  return readRecent(await sourcesOf(context, name), lines, new Map());
}

/** As `readLogs`, and then each new line, also of later turns. Events drive it. Returns a function that ends it. */
export async function followLogs(
  context: Context,
  { name, lines = defaultLines }: LogQuery,
  onLines: (lines: LogLine[]) => void,
  onError: (error: unknown) => void,
): Promise<() => void> {
  const positions = new Map<string, Position | undefined>();
  let sources = await sourcesOf(context, name);
  onLines(readRecent(sources, lines, positions));
  const changed = new Set<string | null>();
  let hasNewFile = true;
  const loop = new Loop(async () => {
    // A job's row is in the catalog before its log is made, so a new file is the only event that is needed.
    const relist = hasNewFile;
    hasNewFile = false;
    try {
      if (relist) sources = await sourcesOf(context, name);
    } catch (error) {
      hasNewFile = true;
      throw error;
    }
    for (const source of sources.filter(({ path }) => relist || changed.has(basename(path)))) {
      const read = linesAfter(source.path, positions.get(source.path));
      positions.set(source.path, read.position);
      if (read.lines.length > 0) onLines(read.lines.map((line) => lineOf(source, line)));
    }
    changed.clear();
    return undefined;
  }, onError);
  makePrivateDir(context.paths.logs);
  const watcher = watch(context.paths.logs, (event, file) => {
    hasNewFile ||= event === 'rename' && file?.endsWith('.log') === true;
    changed.add(file);
    void loop.wake();
  }).on('error', onError);
  void loop.wake();
  return () => {
    watcher.close();
    loop.stop();
  };
}
