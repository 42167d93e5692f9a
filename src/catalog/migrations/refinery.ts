import type { Migration } from './columns.ts';

export const refinery: Migration = async () => {};
