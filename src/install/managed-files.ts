import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { readText, writeText } from '../base/files.ts';

export interface ManagedFile {
  path: string;
  text: string;
  mode?: number;
}

export interface FileChange {
  path: string;
  /** `kept` is a file that the user has edited. */
  action: 'written' | 'unchanged' | 'removed' | 'kept';
  /** Where the user's edited text went, after `force`. */
  saved?: string;
}

export interface SyncOptions {
  /** Says what would change, and changes nothing. */
  dryRun?: boolean;
  /** Replaces edited files too, and saves a copy of each beside it. */
  force?: boolean;
}

export function isChanged({ action }: FileChange): boolean {
  return action === 'written' || action === 'removed';
}

function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** No reader of these folders takes a file with such an ending for one of its own. */
function freeName(path: string, number = 1): string {
  const name = `${path}.edited${number > 1 ? `-${number}` : ''}`;
  return existsSync(name) ? freeName(path, number + 1) : name;
}

async function carryOut({ path, saved }: FileChange, file: ManagedFile | undefined): Promise<void> {
  if (saved) copyFileSync(path, saved);
  // Writing would follow the link, to /dev/null for a masked unit.
  if (!file || (saved && lstatSync(path).isSymbolicLink())) rmSync(path);
  if (file) await writeText(path, file.text, file.mode ?? 0o644);
  else if (/\.(target|service)\.d$/.test(dirname(path)) && readdirSync(dirname(path)).length === 0)
    rmdirSync(dirname(path));
}

/** Writes the wanted files and removes the other known ones, but none that the user edited. Returns the new digests. */
export async function syncFiles(
  wanted: readonly ManagedFile[],
  known: Readonly<Record<string, string>>,
  { dryRun, force }: SyncOptions = {},
): Promise<{ changes: FileChange[]; digests: Record<string, string> }> {
  const changes: FileChange[] = [];
  const digests: Record<string, string> = {};
  for (const path of new Set([...wanted.map((file) => file.path), ...Object.keys(known)])) {
    const file = wanted.find((each) => each.path === path);
    const found = readText(path);
    if (!file && found === undefined) continue;
    const edited = found !== undefined && found !== file?.text && digestOf(found) !== known[path];
    const action = edited && !force ? 'kept' : !file ? 'removed' : found === file.text ? 'unchanged' : 'written';
    const change: FileChange = { path, action, ...(edited && force && { saved: freeName(path) }) };
    if (!dryRun && isChanged(change)) await carryOut(change, file);
    if (action === 'kept') digests[path] = known[path] ?? '';
    else if (file) digests[path] = digestOf(file.text);
    changes.push(change);
  }
  return { changes, digests };
}
