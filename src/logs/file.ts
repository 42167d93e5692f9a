// Reads log files that grow, and that move to `NAME.1` when they are long.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { codeOf } from '../base/errors.ts';

/** How far a file has been read. */
export interface Position {
  inode: number;
  offset: number;
}

interface OpenFile {
  inode: number;
  size: number;
  changedAt: number;
  read(from: number, to: number): Buffer;
}

function withFile<T>(path: string, use: (file: OpenFile) => T): T | undefined {
  let descriptor: number;
  try {
    descriptor = openSync(path, 'r');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
  const read = (from: number, to: number): Buffer => {
    const bytes = Buffer.allocUnsafe(to - from);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, from));
  };
  try {
    const { ino, size, mtimeMs } = fstatSync(descriptor);
    return use({ inode: ino, size, changedAt: mtimeMs, read });
  } finally {
    closeSync(descriptor);
  }
}

function linesOf(bytes: Buffer): string[] {
  return bytes.length === 0 ? [] : bytes.toString('utf8').replace(/\n$/, '').split('\n');
}

function endOf(file: OpenFile, count: number): string[] {
  for (let spanBytes = 64 * 1024; ; spanBytes *= 8) {
    const lines = linesOf(file.read(Math.max(0, file.size - spanBytes), file.size));
    // The first line of a span is cut, so there must be one to spare.
    if (spanBytes >= file.size || lines.length > count) return lines.slice(Math.max(0, lines.length - count));
  }
}

/** The last lines of a log, read from its end. */
export function lastLines(path: string, count: number): { lines: string[]; changedAt: number; position?: Position } {
  const own = withFile(path, (file) => ({
    lines: endOf(file, count),
    changedAt: file.changedAt,
    position: { inode: file.inode, offset: file.size },
  })) ?? { lines: [], changedAt: 0 };
  const missing = count - own.lines.length;
  const earlier = missing > 0 ? withFile(`${path}.1`, (file) => endOf(file, missing)) : undefined;
  return { ...own, lines: [...(earlier ?? []), ...own.lines] };
}

/** The whole lines that were written after a position. */
export function linesAfter(path: string, from: Position | undefined): { lines: string[]; position?: Position } {
  const holds = (file: OpenFile): boolean => file.inode === from?.inode && file.size >= from.offset;
  const offset = from?.offset ?? 0;
  const rest = (file: OpenFile): string[] => (holds(file) ? linesOf(file.read(offset, file.size)) : []);
  const read = withFile(path, (file) => {
    const start = holds(file) ? offset : 0;
    const bytes = file.read(start, file.size);
    const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    const moved = holds(file) ? undefined : withFile(`${path}.1`, rest);
    return {
      lines: [...(moved ?? []), ...linesOf(whole)],
      position: { inode: file.inode, offset: start + whole.length },
    };
  });
  return read ?? { lines: [], position: from };
}
