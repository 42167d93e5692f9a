import type { Migration } from './columns.ts';

export type BeadsTables = Record<never, never>;

export const beads: Migration = async () => {};
