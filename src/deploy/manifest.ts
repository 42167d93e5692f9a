// What a tree holds: a file or a folder, read one entry and one chunk at a time.
import { createHash } from 'node:crypto';
import { closeSync, constants, lstatSync, openSync, readdirSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { codeOf, messageOf } from '../base/errors.ts';

/** `path` is `.` for the root. `content` is a file's SHA-256, a link's text, or why an entry cannot be pinned. */
export type Entry = [path: string, kind: 'file' | 'folder' | 'link' | 'unpinnable', mode: string, content: string];

/** The SHA-256 of a tree's entries; null where there is no tree. */
export type Digest = string | null;

const chunk = Buffer.allocUnsafe(1024 * 1024);
/** What Node puts in place of bytes that are not UTF-8. */
const undecodable = '\ufffd';

function sha256Of(file: string): string {
  // A pipe that took the file's place since it was listed would block for ever.
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const hash = createHash('sha256');
    for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk)) {
      hash.update(chunk.subarray(0, size));
    }
    return hash.digest('hex');
  } finally {
    closeSync(descriptor);
  }
}

export function exists(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** Where an entry of the tree at `root` is. */
export function locate(root: string, path: string): string {
  return path === '.' ? root : `${root}/${path}`;
}

function describe(file: string, stat: Stats, device: number): [kind: Entry[1], content: string] {
  if (stat.isFile()) return ['file', sha256Of(file)];
  if (stat.isDirectory())
    return stat.dev === device ? ['folder', ''] : ['unpinnable', 'another file system is mounted'];
  if (!stat.isSymbolicLink()) return ['unpinnable', 'it is a socket, pipe or device'];
  const text = readlinkSync(file);
  return text.includes(undecodable) ? ['unpinnable', "the link's text is not UTF-8"] : ['link', text];
}

/** Every entry in a fixed order, a folder before what it holds. Links are not followed. */
export function* scan(root: string): Generator<Entry> {
  const device = lstatSync(root, { throwIfNoEntry: false })?.dev;
  if (device === undefined) return;
  const ahead = ['.'];
  for (let path = ahead.pop(); path !== undefined; path = ahead.pop()) {
    const file = locate(root, path);
    let entry: Entry;
    try {
      const stat = lstatSync(file);
      const [kind, content] = describe(file, stat, device);
      const names = kind === 'folder' ? readdirSync(file).sort().reverse() : [];
      for (const name of names) ahead.push(path === '.' ? name : `${path}/${name}`);
      entry = [path, kind, (stat.mode & 0o7777).toString(8), content];
    } catch (error) {
      const unnamed = codeOf(error) === 'ENOENT' && path.includes(undecodable);
      entry = [path, 'unpinnable', '', unnamed ? 'its name is not UTF-8' : messageOf(error).replace(/,.*/s, '')];
    }
    yield entry;
  }
}

/** Reads names only, so that a tree which is too large is known before any file is hashed. */
export function holdsMoreThan(root: string, entries: number): boolean {
  const folders = [root];
  let count = 1;
  for (let folder = folders.pop(); folder !== undefined && count <= entries; folder = folders.pop()) {
    try {
      const children = readdirSync(folder, { withFileTypes: true });
      count += children.length;
      for (const child of children) if (child.isDirectory()) folders.push(`${folder}/${child.name}`);
    } catch {
      // A single file, or a folder whose fault `scan` will name.
    }
  }
  return count > entries;
}

export function digestOf(entries: Iterable<Entry>): Digest {
  const hash = createHash('sha256');
  let empty = true;
  for (const entry of entries) {
    hash.update(`${JSON.stringify(entry)}\n`);
    empty = false;
  }
  return empty ? null : hash.digest('hex');
}
