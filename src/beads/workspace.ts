// The files of one clone's .beads folder.
import { appendFileSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { failed } from '../base/errors.ts';
import { readText, writeText } from '../base/files.ts';
import { readUserFile } from '../config/user-file.ts';
import { git, tryGit } from '../git/git.ts';
import { metadataPath } from './history.ts';

export type Metadata = Record<string, unknown>;

export function beadsFile(folder: string, name: string): string {
  return join(folder, '.beads', name);
}

export function parseMetadata(text: string): Metadata | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return value && typeof value === 'object' && !Array.isArray(value) ? (value as Metadata) : undefined;
  } catch {
    return undefined;
  }
}

/** Undefined if the file is missing or blank. */
export function readMetadata(folder: string): Metadata | undefined {
  const file = join(folder, metadataPath);
  const text = readUserFile(file);
  if (!text?.trim()) return undefined;
  const metadata = parseMetadata(text);
  if (metadata) return metadata;
  throw failed(`${file} is not a JSON object; a merge may have left its marks in it. Correct it, or delete it.`);
}

export function localIdOf(metadata: Metadata | undefined): string | null {
  const id = metadata?.project_id;
  return typeof id === 'string' && id !== '' ? id : null;
}

/** Replaces the file atomically, with the mode that it had. */
export function writeMetadata(folder: string, metadata: Metadata): Promise<boolean> {
  const file = join(folder, metadataPath);
  const mode = (statSync(file, { throwIfNoEntry: false })?.mode ?? 0o600) & 0o7777;
  return writeText(file, `${JSON.stringify(metadata, null, 2)}\n`, mode);
}

/** What is wrong, if a redirect file sends bd from this clone to another workspace. */
export function redirectProblem(folder: string): string | undefined {
  const file = beadsFile(folder, 'redirect');
  const target = /^\s*([^#\s].*)/m.exec(readText(file) ?? '')?.[1]?.trim();
  if (!target || resolve(folder, target) === dirname(file)) return undefined;
  return `${file} sends bd to another workspace, ${target}. Delete that file.`;
}

export async function isTracked(folder: string): Promise<boolean> {
  return (await git(folder, ['ls-files', '--', metadataPath])) !== '';
}

export async function isIgnored(folder: string, path = metadataPath): Promise<boolean> {
  return (await tryGit(folder, ['check-ignore', '--quiet', '--no-index', path])).ok;
}

/** Adds lines to a file that is someone else's, and may lack its last line break. */
export function appendLines(file: string, lines: string): void {
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${/[^\n]$/.test(readText(file) ?? '') ? '\n' : ''}${lines}\n`);
}
