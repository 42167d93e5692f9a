import { badUsage } from '../base/errors.ts';
import { iso } from '../base/time.ts';
import type { Db, NoteState, Row } from '../catalog/schema.ts';

export interface Note {
  id: string;
  tool: string | null;
  kind: Row<'notes'>['kind'];
  title: string;
  topic: string | null;
  state: NoteState;
  priority: number;
  bead: string | null;
  detail: string | null;
  /** The commit on the target branch, once merged. */
  commit: string | null;
  createdAt: string;
  updatedAt: string;
}

export const noteStates: readonly NoteState[] = [
  'queued',
  'blocked',
  'running',
  'gating',
  'merged',
  'failed',
  'closed',
];

export function noteOf(row: Omit<Row<'notes'>, 'body' | 'seq'>): Note {
  const { id, tool, kind, title, topic, state, priority, bead, detail } = row;
  const times = { createdAt: iso(row.created_at), updatedAt: iso(row.updated_at) };
  return { id, tool, kind, title, topic, state, priority, bead, detail, commit: row.merged_commit, ...times };
}

export async function noteById(tx: Db, id: string): Promise<Row<'notes'>> {
  const note = await tx.selectFrom('notes').selectAll().where('id', '=', id).executeTakeFirst();
  if (!note) throw badUsage(`There is no note ${id}. See "lull note list".`);
  return note;
}

/** Keeps other desks from changing the note until `tx` ends, and returns its state as they left it. */
export async function lockNote(tx: Db, id: string): Promise<NoteState | undefined> {
  // An update that changes nothing takes the row's lock on both engines.
  const row = await tx.updateTable('notes').set({ id }).where('id', '=', id).returning('state').executeTakeFirst();
  return row?.state;
}
