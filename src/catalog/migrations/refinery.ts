import type { Migration } from './columns.ts';

export const refinery: Migration = async (db) => {
  await db.schema.alterTable('runs').addColumn('landing', 'text').execute();
  await db.schema
    .alterTable('desks')
    .addColumn('lease_ms', 'bigint', (column) => column.notNull().defaultTo(60_000))
    .execute();
};
