// A desk's lease on its runs. Only the database's clock is read, so the desks' own clocks need not agree.
import { sql } from 'kysely';
import type { Db } from '../catalog/schema.ts';

const nowMs = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`;
const serverStartMs = sql<number>`(extract(epoch from pg_postmaster_start_time()) * 1000)::bigint`;

/** For a query on `desks`. No desk could renew while the server was down, so a restart gives each a whole lease. */
export const leaseLeftMs = sql<number>`greatest(desks.lease_until, ${serverStartMs} + desks.lease_ms) - ${nowMs}`;

export async function renewLease(tx: Db, desk: string): Promise<void> {
  await tx
    .updateTable('desks')
    .set({ lease_until: sql`${nowMs} + lease_ms` })
    .where('id', '=', desk)
    .execute();
}
