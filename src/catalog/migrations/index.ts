import { beads } from './beads.ts';
import type { Migration } from './columns.ts';
import { factory } from './factory.ts';

/** A catalog's format version is the number of these that it has had. Released ones never change: append. */
export const migrations: readonly Migration[] = [factory, beads];
