import { refused } from '../base/errors.ts';
import type { Db } from '../catalog/schema.ts';
import { lockNote, noteById } from './note.ts';
import { refreshReadiness } from './state.ts';

async function comesAfter(tx: Db, note: string, earlier: string): Promise<boolean> {
  const found = await tx
    .withRecursive('before', (db) =>
      db
        .selectFrom('notes')
        .select('id')
        .where('id', '=', note)
        .union(db.selectFrom('note_dependencies').innerJoin('before', 'before.id', 'note').select('after_note as id')),
    )
    .selectFrom('before')
    .select('id')
    .where('id', '=', earlier)
    .executeTakeFirst();
  return found !== undefined;
}

/** Makes `note` wait for others. A cycle is refused; a note that `isNew` cannot be part of one. */
export async function addDependencies(
  tx: Db,
  note: string,
  after: readonly string[],
  { isNew = false } = {},
): Promise<void> {
  for (const earlier of after) {
    // A desk that finishes it right now must either see this note behind it, or be seen to have finished.
    await lockNote(tx, earlier);
    await noteById(tx, earlier);
    if (earlier === note || (!isNew && (await comesAfter(tx, earlier, note)))) {
      const why = earlier === note ? 'it would wait for itself' : `${earlier} comes after ${note} already`;
      throw refused(`Cannot put ${note} after ${earlier}: ${why}, so that would be a cycle. Nothing was changed.`);
    }
    await tx
      .insertInto('note_dependencies')
      .values({ note, after_note: earlier })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  if (after.length > 0) await refreshReadiness(tx, [note]);
}
