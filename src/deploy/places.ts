import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { codeOf } from '../base/errors.ts';

/** The path with every link resolved, also where its end does not exist. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    const end = join(realPath(dirname(path)), basename(path));
    if (!lstatSync(end, { throwIfNoEntry: false })?.isSymbolicLink()) return end;
    const text = readlinkSync(end);
    return realPath(isAbsolute(text) ? text : `${dirname(end)}/${text}`);
  }
}

/** As `realPath`, for a path that may loop, or lead through a file or a closed folder. */
export function realPathIfAny(path: string): string | undefined {
  try {
    return realPath(path);
  } catch {
    return undefined;
  }
}

/** Whether `path` is `root` or lies below it. */
export function isWithin(path: string, root: string): boolean {
  return path === root || path.startsWith(root === '/' ? root : `${root}/`);
}

export function overlap(one: string, other: string): boolean {
  return isWithin(one, other) || isWithin(other, one);
}
