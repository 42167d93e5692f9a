// Deployments keep their records in files, so that they work with no manager and no catalog.
import { accessSync, constants, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, failed } from '../base/errors.ts';
import { readJson, writeJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import type { Manifests } from './drift.ts';
import { type Entry, exists } from './manifest.ts';
import { realPath } from './places.ts';

export function storePath(paths: Paths, ...names: string[]): string {
  return join(paths.state, 'deploy', ...names);
}

export async function storeManifest(paths: Paths, sha256: string, manifests: Manifests): Promise<void> {
  const file = storePath(paths, 'manifests', `${sha256}.json`);
  if (!exists(file)) await writeJson(file, manifests(sha256));
}

export function storedManifests(paths: Paths): Manifests {
  return (sha256) => {
    const file = storePath(paths, 'manifests', `${sha256}.json`);
    const entries = readJson<Entry[]>(file);
    if (!entries) throw failed(`A tree differs from its pins, and ${file}, which lists them, is gone. Make a new pin.`);
    return entries;
  };
}

function canMove(from: string, to: string, name: string): boolean {
  try {
    // Neither name exists. Linux refuses a move between two mounts before it looks for the file.
    renameSync(join(from, name), join(to, name));
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') return false;
  }
  // Btrfs subvolumes share a mount.
  return statSync(from).dev === statSync(to).dev;
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch (error) {
    return codeOf(error) === 'ENOENT';
  }
}

/**
 * Where a target's new tree is staged and its old one is then saved. The store is best, as no program looks there for
 * extensions. It cannot serve across file systems, nor for a read-only folder, which cannot change its parent.
 */
export function sparePath(paths: Paths, target: string, rootMode: string): string {
  const name = `lull-${crypto.randomUUID().slice(0, 13)}`;
  const trees = realPath(storePath(paths, 'trees'));
  const movable = (Number.parseInt(rootMode, 8) & constants.S_IWUSR) !== 0 && isWritable(target);
  return movable && canMove(trees, dirname(target), name) ? join(trees, name) : join(dirname(target), `.${name}`);
}
