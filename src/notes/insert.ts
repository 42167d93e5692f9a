import { nextNumber } from '../catalog/counters.ts';
import type { Db, Row } from '../catalog/schema.ts';

export type NewNote = Pick<Row<'notes'>, 'tool' | 'kind' | 'title' | 'body' | 'topic' | 'state' | 'priority'> & {
  bead?: string;
};

/** Returns the new note's id. */
export async function insertNote(tx: Db, note: NewNote): Promise<string> {
  const seq = await nextNumber(tx, 'note:');
  const prefix = note.tool ?? 'note';
  const id = `${prefix}-${await nextNumber(tx, prefix)}`;
  const at = Date.now();
  await tx
    .insertInto('notes')
    .values({ ...note, id, seq, created_at: at, updated_at: at })
    .execute();
  return id;
}
