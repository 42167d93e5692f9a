import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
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
}

function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** Writes the wanted files and removes the other known ones, but none that the user edited. Returns the new digests. */
export async function syncFiles(
  wanted: readonly ManagedFile[],
  known: Readonly<Record<string, string>>,
): Promise<{ changes: FileChange[]; digests: Record<string, string> }> {
  const changes: FileChange[] = [];
  const digests: Record<string, string> = {};
  for (const path of new Set([...wanted.map((file) => file.path), ...Object.keys(known)])) {
    const file = wanted.find((each) => each.path === path);
    const found = readText(path);
    if (found !== undefined && found !== file?.text && digestOf(found) !== known[path]) {
      changes.push({ path, action: 'kept' });
      digests[path] = known[path] ?? '';
    } else if (file) {
      changes.push({ path, action: (await writeText(path, file.text, file.mode ?? 0o644)) ? 'written' : 'unchanged' });
      digests[path] = digestOf(file.text);
    } else {
      rmSync(path, { force: true });
      changes.push({ path, action: 'removed' });
    }
  }
  return { changes, digests };
}
