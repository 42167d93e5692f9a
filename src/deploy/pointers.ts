// Where the roles and pi load files from, and which of those places hold a copy of a pinned tree.

import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { expandHome } from '../base/paths.ts';
import type { Role } from '../config/config.ts';
import { roleWords } from '../config/role-words.ts';
import type { Context } from '../context.ts';
import { piPointers } from '../pi/copies.ts';
import { type Entry, locate, scan } from './manifest.ts';
import { realPathIfAny } from './places.ts';

export interface Pointer {
  /** With links resolved. */
  path: string;
  namedBy: string;
}

/** How many of a tree's files, the nearest to its root first, are looked for in a suspected copy. */
const sampleSize = 40;

function rolePaths(role: Role, home: string): string[] {
  const words = roleWords(role, home).map((word) => expandHome(word.replace(/^-[\w-]+=/, ''), home));
  return [role.instructions ?? '', ...words].filter((word) => word.startsWith('/'));
}

/** Throws if lull.ini cannot be read. */
export function pointersOf(context: Context): Pointer[] {
  const ofRoles = [...context.fileConfig().roles.values()].flatMap((role) =>
    rolePaths(role, context.paths.home).map((path) => ({ path, namedBy: `[role.${role.name}]` })),
  );
  const pointers = [...ofRoles, ...piPointers(context)].flatMap(({ path, namedBy }) => {
    const real = realPathIfAny(path);
    return real ? [{ path: real, namedBy }] : [];
  });
  return [...new Map(pointers.map((pointer) => [JSON.stringify(pointer), pointer])).values()];
}

/** The SHA-256 of a regular file. */
function contentOf(file: string): string | undefined {
  const real = realPathIfAny(file);
  if (!real || !statSync(real, { throwIfNoEntry: false })?.isFile()) return undefined;
  return [...scan(real)][0]?.[3];
}

/**
 * Finds the copy of this tree that a path is, or lies in. The tree goes by these `names`. A copy may have drifted,
 * so most file names must match, and then the content, the name, or so many files that it is no accident.
 */
export function copyFinder(entries: readonly Entry[], names: readonly string[]): (path: string) => string | undefined {
  const files = entries.filter(([, kind]) => kind === 'file');
  const depthOf = ([path]: Entry): number => path.split('/').length;
  const sample = files.toSorted((one, other) => depthOf(one) - depthOf(other)).slice(0, sampleSize);
  const isCopy = (root: string): boolean => {
    const matches = sample.flatMap(([path, , , sha256]) => {
      const found = contentOf(locate(root, path));
      return found ? [found === sha256] : [];
    });
    const telling = matches.includes(true) || matches.length > 3 || names.includes(basename(root));
    return telling && matches.length * 2 >= sample.length && matches.length > 0;
  };
  return (path) => {
    const roots = entries.flatMap(([name]) => (path.endsWith(`/${name}`) ? [path.slice(0, -name.length - 1)] : []));
    const content = contentOf(path);
    const isOneFile = files.some(([name, , , sha256]) => sha256 === content && basename(name) === basename(path));
    return [path, ...roots].find(isCopy) ?? (isOneFile ? path : undefined);
  };
}
