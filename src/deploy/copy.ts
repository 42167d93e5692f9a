import { chmodSync, constants, copyFileSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { type Entry, locate } from './manifest.ts';

/** Copies these entries of `source` to a new path. The copy must then be checked: the source may have changed. */
export function copyTree(source: string, entries: readonly Entry[], copy: string): void {
  for (const [path, kind, , content] of entries) {
    const [from, to] = [locate(source, path), locate(copy, path)];
    if (kind === 'folder') mkdirSync(to, 0o700);
    else if (kind === 'link') symlinkSync(content, to);
    else if (lstatSync(from, { throwIfNoEntry: false })?.isFile()) {
      copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    }
  }
  // Last and innermost first, as a folder's mode may forbid filling it. A copied file lacks only its set-id bits.
  for (const [path, kind, mode] of entries.toReversed()) {
    if (kind === 'folder' || mode.length > 3) chmodSync(locate(copy, path), mode);
  }
}

function openUp(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) openUp(`${folder}/${entry.name}`);
  }
}

/** Removes a tree, with any read-only folders in it. */
export function removeTree(root: string): void {
  if (lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) openUp(root);
  rmSync(root, { recursive: true, force: true });
}
