// Pays what the outbox holds. The dispatcher does so while the factory runs, and commands for their own note.
import { messageOf } from '../base/errors.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Db } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { refreshReadiness } from '../notes/state.ts';
import { noteActivity } from '../session/row.ts';
import type { BdOptions } from './bd.ts';
import {
  isLeased,
  type Lease,
  leaseRow,
  listOutbox,
  makeDue,
  type OwedLink,
  readOutbox,
  recordFailure,
  released,
  renewLease,
  timeOf,
} from './outbox.ts';
import { type Debt, readDebt, reconcile } from './reconcile.ts';
import { type Tracker, withTracker } from './tracker.ts';

async function settle(tx: Db, catalog: Catalog, lease: Lease, debt: Debt, issue: string): Promise<void> {
  const { note } = lease;
  // The note first, then its link, then its row: every transaction locks them in that order.
  await tx.updateTable('notes').set({ bead: issue }).where('id', '=', note).execute();
  const { version } = await tx
    .updateTable('beads_links')
    .set({ issue, ...(debt.row.reopen && { waiting: null }) })
    .where('note', '=', note)
    .returning('version')
    .executeTakeFirstOrThrow();
  await renewLease(tx, catalog, lease);
  // A note that changed during the try owes another.
  if (version === debt.link.version) await tx.deleteFrom('beads_outbox').where('note', '=', note).execute();
  else await tx.updateTable('beads_outbox').set(released).where('note', '=', note).execute();
  await refreshReadiness(tx, [note]);
  await noteActivity(tx, catalog.desk);
}

async function pay(tracker: Tracker, catalog: Catalog, lease: Lease): Promise<void> {
  const debt = await catalog.read((tx) => readDebt(tx, lease.note));
  const write = async (args: readonly string[], options?: BdOptions): Promise<string> => {
    await catalog.write((tx) => renewLease(tx, catalog, lease), { quiet: true });
    return tracker.bd(args, options);
  };
  const issue = await reconcile(tracker, write, debt);
  await catalog.write((tx) => settle(tx, catalog, lease, debt, issue));
}

/** One try at a leased row, with the identity checked anew. Returns what went wrong, if anything. */
export async function tryLease(context: Context, tool: Tool, lease: Lease): Promise<string | undefined> {
  const catalog = await context.catalog();
  let isVerified = false;
  try {
    await withTracker(context, tool, async (tracker) => {
      isVerified = true;
      await tracker.remember();
      await pay(tracker, catalog, lease);
    });
    return undefined;
  } catch (error) {
    // What is wrong with the server is wrong for every row, and need not be waited for once for each.
    const others = isVerified ? [] : (await dueRows(catalog, tool)).due;
    await recordFailure(catalog, [lease, ...others], messageOf(error));
    return messageOf(error);
  }
}

/** A lease that dies with its process sends no signal. */
const leaseWatchMs = 1000;

/** The rows to try now, and how soon another will be. */
export function dueRows(
  catalog: Catalog,
  tool: Tool,
  limit?: number,
): Promise<{ due: { note: string; fence: string | null }[]; nextMs: number | undefined }> {
  return catalog.read(async (tx) => {
    const rows = await readOutbox(tx, tool.name, limit);
    const nowMs = await timeOf(tx, catalog);
    const waitsMs = rows.map((row) => (isLeased(row, catalog.desk, nowMs) ? leaseWatchMs : row.next_at - nowMs));
    const nextMs = rows.length > 0 ? waitsMs.reduce((a, b) => Math.min(a, b)) : undefined;
    return { due: rows.filter((_, index) => (waitsMs[index] ?? 0) <= 0), nextMs };
  });
}

/** Tries each of these rows that is still due. Returns the errors. */
export async function tryRows(context: Context, tool: Tool, rows: readonly { note: string }[]): Promise<string[]> {
  const catalog = await context.catalog();
  const errors: string[] = [];
  for (const { note } of rows) {
    const lease = await catalog.write((tx) => leaseRow(tx, catalog, note), { quiet: true });
    const error = lease && (await tryLease(context, tool, lease));
    if (error) errors.push(`${note}: ${error}`);
    // After a failure the others may have been backed off with it.
    if (error && (await dueRows(catalog, tool, 1)).due.length === 0) break;
  }
  return errors;
}

/** Tries every row now, whatever its backoff, and returns what is still owed. */
export async function retryOutbox(context: Context): Promise<OwedLink[]> {
  const catalog = await context.catalog();
  const tools = [...context.config().tools.values()].filter(({ tracker }) => tracker === 'beads');
  await Promise.all(
    tools.map(async (tool) => {
      await makeDue(catalog, tool.name);
      await tryRows(context, tool, (await dueRows(catalog, tool)).due);
    }),
  );
  return listOutbox(context);
}
