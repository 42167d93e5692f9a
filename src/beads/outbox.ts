// The outbox's rows and their leases. Several desks may share it, so every time is on the catalog's clock.

import { failed } from '../base/errors.ts';
import { iso } from '../base/time.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { catalogTime } from '../catalog/clock.ts';
import type { Db, NoteState, Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { identityOf, isAlive } from '../holds/owner.ts';
import { bdTimeoutMs } from './bd.ts';

/** Renewed before each bd, which is killed long before it ends: a late `create` would reopen a closed issue. */
const leaseMs = 2 * bdTimeoutMs + 10_000;

const backoffsMs = [1, 2, 4, 8, 60, 120, 300, 900].map((seconds) => seconds * 1000);

/** The wait after so many failures in a row. */
export function backoffMs(attempts: number): number {
  return backoffsMs[Math.min(Math.max(attempts, 1), backoffsMs.length) - 1] ?? 0;
}

export type OutboxRow = Row<'beads_outbox'> & { issue: string | null; state: NoteState };

export interface Lease {
  note: string;
  fence: string;
}

export function timeOf(tx: Db, catalog: Catalog): Promise<number> {
  return catalogTime(tx, catalog.driver.engine);
}

export function isLeased(row: Row<'beads_outbox'>, desk: string, nowMs: number): boolean {
  const { lease_until, lease_owner: owner } = row;
  return lease_until > nowMs && (row.desk !== desk || isAlive(owner ?? ''));
}

/** Soonest first, and then in the order of filing. */
export function readOutbox(tx: Db, tool?: string, limit?: number): Promise<OutboxRow[]> {
  return tx
    .selectFrom('beads_outbox')
    .innerJoin('beads_links', 'beads_links.note', 'beads_outbox.note')
    .innerJoin('notes', 'notes.id', 'beads_outbox.note')
    .selectAll('beads_outbox')
    .select(['issue', 'state'])
    .$if(tool !== undefined, (query) => query.where('beads_outbox.tool', '=', tool ?? ''))
    .orderBy('next_at')
    .orderBy('seq')
    .$if(limit !== undefined, (query) => query.limit(limit ?? 0))
    .execute();
}

/** Takes a row, if it is due and no one else has it. */
export async function leaseRow(tx: Db, catalog: Catalog, note: string): Promise<Lease | undefined> {
  const row = await tx
    .selectFrom('beads_outbox')
    .selectAll()
    .where('note', '=', note)
    .$if(catalog.driver.engine === 'postgres', (query) => query.forUpdate().skipLocked())
    .executeTakeFirst();
  const nowMs = await timeOf(tx, catalog);
  if (!row || row.next_at > nowMs || isLeased(row, catalog.desk, nowMs)) return undefined;
  const fence = crypto.randomUUID();
  await tx
    .updateTable('beads_outbox')
    .set({ fence, lease_until: nowMs + leaseMs, desk: catalog.desk, lease_owner: identityOf(process.pid) })
    .where('note', '=', note)
    .execute();
  return { note, fence };
}

/** Throws if the row has passed to another. */
export async function renewLease(tx: Db, catalog: Catalog, lease: Lease): Promise<void> {
  const { numUpdatedRows } = await tx
    .updateTable('beads_outbox')
    .set({ lease_until: (await timeOf(tx, catalog)) + leaseMs })
    .where((eb) => eb.and(lease))
    .executeTakeFirst();
  if (numUpdatedRows === 0n) throw failed(`The lease on ${lease.note} has passed to another process.`);
}

export const released = { fence: null, lease_until: 0, desk: null, lease_owner: null } as const;

/** Backs rows off. One that has changed hands since it was read is left alone. */
export async function recordFailure(
  catalog: Catalog,
  rows: readonly Pick<OutboxRow, 'note' | 'fence'>[],
  error: string,
): Promise<void> {
  await catalog.write(async (tx) => {
    const nowMs = await timeOf(tx, catalog);
    for (const { note, fence } of rows) {
      const row = await tx
        .updateTable('beads_outbox')
        .set((eb) => ({ ...released, attempts: eb('attempts', '+', 1), last_error: error }))
        .where('note', '=', note)
        .where('fence', fence === null ? 'is' : '=', fence)
        .returning('attempts')
        .executeTakeFirst();
      const next_at = nowMs + backoffMs(row?.attempts ?? 0);
      if (row) await tx.updateTable('beads_outbox').set({ next_at }).where('note', '=', note).execute();
    }
  });
}

/** Ends the backoff of a tool's rows. */
export async function makeDue(catalog: Catalog, tool: string): Promise<void> {
  const rows = await catalog.read((tx) => readOutbox(tx, tool));
  if (rows.some(({ next_at }) => next_at > 0))
    await catalog.write((tx) => tx.updateTable('beads_outbox').set({ next_at: 0 }).where('tool', '=', tool).execute());
}

export function debtOf({ issue, state }: OutboxRow): OwedLink['owes'] {
  if (issue === null) return 'link';
  return state === 'merged' || state === 'closed' ? 'close' : 'update';
}

export interface OwedLink {
  note: string;
  tool: string;
  bead: string | null;
  owes: 'link' | 'close' | 'update';
  attempts: number;
  lastError: string | null;
  nextTry: string;
  /** A try is running now. */
  leased: boolean;
}

export async function listOutbox(context: Context): Promise<OwedLink[]> {
  const catalog = await context.catalog();
  return catalog.read(async (tx) => {
    const nowMs = await timeOf(tx, catalog);
    return (await readOutbox(tx)).map((row) => ({
      note: row.note,
      tool: row.tool,
      bead: row.issue,
      owes: debtOf(row),
      attempts: row.attempts,
      lastError: row.last_error,
      nextTry: iso(Math.max(row.next_at, nowMs)),
      leased: isLeased(row, catalog.desk, nowMs),
    }));
  });
}
