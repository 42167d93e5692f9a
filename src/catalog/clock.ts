// Desks that share a catalog read its server's clock, so their own need not agree.
import { type RawBuilder, sql } from 'kysely';
import type { Engine } from './migrations/columns.ts';
import type { Db } from './schema.ts';

/** A time that a PostgreSQL function gives, in epoch milliseconds. */
export function serverMs(name: 'clock_timestamp' | 'pg_postmaster_start_time'): RawBuilder<number> {
  return sql<number>`(extract(epoch from ${sql.raw(name)}()) * 1000)::bigint`;
}

export async function catalogTime(tx: Db, engine: Engine): Promise<number> {
  if (engine === 'sqlite') return Date.now();
  return (await tx.selectNoFrom(serverMs('clock_timestamp').as('ms')).executeTakeFirstOrThrow()).ms;
}
