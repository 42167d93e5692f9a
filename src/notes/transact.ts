import type { Lease } from '../beads/outbox.ts';
import type { Db } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { type Note, noteById, noteOf } from './note.ts';

/** `owed` says why the note's Beads issue is not in line with it yet. The outbox tries again. */
export type ChangedNote = Note & { owed?: string };

/** Runs a transaction that returns a note's id. What it leaves owed to Beads is tried once, before this returns. */
export async function writeNote(context: Context, change: (tx: Db) => Promise<string>): Promise<ChangedNote> {
  const catalog = await context.catalog();
  const { tools } = context.config();
  const { note, lease } = await catalog.write(async (tx): Promise<{ note: Note; lease?: Lease | undefined }> => {
    const changed = noteOf(await noteById(tx, await change(tx)));
    if (tools.get(changed.tool ?? '')?.tracker !== 'beads') return { note: changed };
    // Leased in the same transaction, so that the dispatcher does not get there first and leave no answer to give.
    const { leaseRow } = await import('../beads/outbox.ts');
    return { note: changed, lease: await leaseRow(tx, catalog, changed.id) };
  });
  const tool = tools.get(note.tool ?? '');
  if (!lease || !tool) return note;
  const owed = await (await import('../beads/linker.ts')).tryLease(context, tool, lease);
  return owed ? { ...note, owed } : noteOf(await catalog.read((tx) => noteById(tx, note.id)));
}
