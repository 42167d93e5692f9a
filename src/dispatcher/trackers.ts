import type { Catalog } from '../catalog/catalog.ts';
import type { Db } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { enrolNote } from '../notes/owed.ts';
import { finishedStates, refreshReadiness } from '../notes/state.ts';
import type { Loop } from '../service/loop.ts';
import type { ServiceTools } from '../service/service.ts';

/** The notes that were filed under the other setting of `tracker`. */
async function strayNotes(tx: Db, { name, tracker }: Tool): Promise<string[]> {
  const owing = tx.selectFrom('beads_outbox').select('note');
  const strays = await tx
    .selectFrom('notes')
    .leftJoin('beads_links', 'note', 'id')
    .select('id')
    .where('notes.tool', '=', name)
    .where('state', 'not in', finishedStates)
    .where((eb) =>
      tracker === 'beads'
        ? eb('issue', 'is', null).and('id', 'not in', owing)
        : eb('waiting', 'is not', null).or('id', 'in', owing),
    )
    .execute();
  return strays.map(({ id }) => id);
}

async function adoptNotes(catalog: Catalog, tool: Tool): Promise<void> {
  if ((await catalog.read((tx) => strayNotes(tx, tool))).length === 0) return;
  await catalog.write(async (tx) => {
    for (const note of await strayNotes(tx, tool)) {
      if (tool.tracker === 'beads') await enrolNote(tx, note, tool.name);
      else await releaseNote(tx, note);
    }
  });
}

/** Its link stays, so that it gets no second issue if the tool goes back to Beads. */
async function releaseNote(tx: Db, note: string): Promise<void> {
  await tx.updateTable('beads_links').set({ waiting: null }).where('note', '=', note).execute();
  await tx.deleteFrom('beads_outbox').where('note', '=', note).execute();
  await refreshReadiness(tx, [note]);
}

/** Puts each tool's notes under its tracker, and returns a loop for each tool that is in Beads. */
export async function openTrackers(tools: ServiceTools): Promise<Loop[]> {
  const loops: Loop[] = [];
  for (const tool of tools.config.tools.values()) {
    await adoptNotes(tools.catalog, tool);
    if (tool.tracker === 'beads') loops.push((await import('../beads/service.ts')).beadsLoop(tools, tool));
  }
  return loops;
}
