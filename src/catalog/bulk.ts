// Whole tables, in and out, in constant memory.
import { type Kysely, sql, type TableMetadata } from 'kysely';
import type { Engine } from './migrations/columns.ts';
import { migrations } from './migrations/index.ts';
import type { Db } from './schema.ts';
import { memoryDatabase } from './sqlite.ts';

export type Value = string | number | null;
export type AnyRow = Record<string, Value>;

const pageRows = 100;

export function untyped(tx: Db): Kysely<Record<string, AnyRow>> {
  return tx as unknown as Kysely<Record<string, AnyRow>>;
}

/** The tables that the migrations make. The catalog itself is not asked: its database may hold other people's too. */
export async function catalogTables(): Promise<TableMetadata[]> {
  const scratch = memoryDatabase();
  for (const migration of migrations) await migration(scratch, 'sqlite');
  return scratch.introspection.getTables().finally(() => scratch.destroy());
}

/** A pipe may stall for longer than the server lets a transaction stand idle. */
export async function allowStalls(tx: Db, engine: Engine): Promise<void> {
  if (engine === 'postgres') await sql`set local idle_in_transaction_session_timeout = 0`.execute(tx);
}

export async function* rowsOf(tx: Db, engine: Engine, table: string): AsyncGenerator<AnyRow> {
  const all = untyped(tx).selectFrom(table).selectAll();
  if (engine === 'sqlite') return yield* all.stream();
  await sql`declare page no scroll cursor for ${all}`.execute(tx);
  for (let more = true; more; ) {
    const { rows } = await sql<AnyRow>`fetch ${sql.lit(pageRows)} from page`.execute(tx);
    yield* rows;
    more = rows.length === pageRows;
  }
  await sql`close page`.execute(tx);
}

/** PostgreSQL's sequences, unlike SQLite's, do not follow ids that were given to them. */
export async function continueSerials(tx: Db, engine: Engine, { name, columns }: TableMetadata): Promise<void> {
  if (engine === 'sqlite') return;
  for (const { name: column } of columns.filter(({ isAutoIncrementing }) => isAutoIncrementing)) {
    const last = sql`max(${sql.ref(column)})`;
    await sql`select setval(pg_get_serial_sequence(${name}, ${column}), ${last}) from ${sql.table(name)}`.execute(tx);
  }
}
