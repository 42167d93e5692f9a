// A desk's lease on its runs.

import { sql } from 'kysely';
import { serverMs } from '../catalog/clock.ts';
import type { Db } from '../catalog/schema.ts';

const nowMs = serverMs('clock_timestamp');
const serverStartMs = serverMs('pg_postmaster_start_time');

/** For a query on `desks`. No desk could renew while the server was down, so a restart gives each a whole lease. */
export const leaseLeftMs = sql<number>`greatest(desks.lease_until, ${serverStartMs} + desks.lease_ms) - ${nowMs}`;

export async function renewLease(tx: Db, desk: string): Promise<void> {
  await tx
    .updateTable('desks')
    .set({ lease_until: sql`${nowMs} + lease_ms` })
    .where('id', '=', desk)
    .execute();
}
