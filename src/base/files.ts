import { lstatSync, mkdirSync, readFileSync, unlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from './errors.ts';

/** A file's text, or undefined if there is no such file. */
export function readText(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Reads a file that lull itself wrote with `writeJson`. */
export function readJson<T>(path: string): T | undefined {
  const text = readText(path);
  return text === undefined ? undefined : (JSON.parse(text) as T);
}

/** A file that is not there is no error. Unlike `rmSync`, it removes a link that leads nowhere. */
export function removeFile(path: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
}

export function makePrivateDir(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Replaces a file atomically and durably, unless it already holds `text`. Returns whether it wrote. */
export async function writeText(path: string, text: string, mode = 0o600): Promise<boolean> {
  if (readText(path) === text) return false;
  const { default: writeFileAtomic } = await import('write-file-atomic');
  makePrivateDir(dirname(path));
  writeFileAtomic.sync(path, text, { mode });
  return true;
}

export function writeJson(path: string, value: unknown): Promise<boolean> {
  return writeText(path, `${JSON.stringify(value)}\n`);
}
