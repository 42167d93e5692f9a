import { type Db, type NoteState, openRunStates, type Row, type RunState } from '../catalog/schema.ts';
import { dropGoal } from '../goals/store.ts';
import { noteActivity } from '../session/row.ts';
import { lockNote } from './note.ts';
import { oweIssue } from './owed.ts';

/** Notes in these states hold up no other note. */
export const finishedStates = ['merged', 'closed'] as const;

/** Makes each of these notes `queued` or `blocked`, as its dependencies and its Beads issue now stand. Other states stay. */
export async function refreshReadiness(tx: Db, notes: readonly string[]): Promise<void> {
  for (const id of notes.toSorted()) {
    // Two desks that finish its last two blockers at once must not each see the other's as unfinished.
    await lockNote(tx, id);
    const blocker = await tx
      .selectFrom('note_dependencies')
      .innerJoin('notes', 'notes.id', 'after_note')
      .select('after_note')
      .where('note', '=', id)
      .where('state', 'not in', finishedStates)
      .limit(1)
      .executeTakeFirst();
    const link = await tx.selectFrom('beads_links').select('waiting').where('note', '=', id).executeTakeFirst();
    await tx
      .updateTable('notes')
      .set({ state: blocker || link?.waiting ? 'blocked' : 'queued' })
      .where('id', '=', id)
      .where('state', 'in', ['queued', 'blocked'])
      .execute();
  }
}

type NoteFields = Partial<Pick<Row<'notes'>, 'detail' | 'merged_commit'>>;

/** The one place where a note changes state; it releases the notes behind it. */
export async function setNoteState(tx: Db, id: string, state: NoteState, fields: NoteFields = {}): Promise<void> {
  await tx
    .updateTable('notes')
    .set({ state, detail: null, ...fields, updated_at: Date.now() })
    .where('id', '=', id)
    .execute();
  if (state === 'queued') await refreshReadiness(tx, [id]);
  if (state !== 'merged' && state !== 'closed') return;
  await oweIssue(tx, id);
  const behind = await tx.selectFrom('note_dependencies').select('note').where('after_note', '=', id).execute();
  await refreshReadiness(
    tx,
    behind.map(({ note }) => note),
  );
}

export function openRunOf(tx: Db, note: string): Promise<Row<'runs'> | undefined> {
  return tx
    .selectFrom('runs')
    .selectAll()
    .where('note', '=', note)
    .where('state', 'in', openRunStates)
    .executeTakeFirst();
}

/** Ends a run and its goal, and gives the note its next state. The worktree and the branch stay. */
export async function endRun(
  tx: Db,
  run: Pick<Row<'runs'>, 'id' | 'note' | 'desk'>,
  state: Exclude<RunState, (typeof openRunStates)[number]>,
  note: { state: NoteState } & NoteFields,
): Promise<void> {
  await tx.updateTable('runs').set({ state, parked: null, updated_at: Date.now() }).where('id', '=', run.id).execute();
  const goal = await tx
    .selectFrom('goals')
    .selectAll()
    .where('note', '=', run.note)
    .where('run', '=', run.id)
    .executeTakeFirst();
  if (goal) await dropGoal(tx, goal);
  await setNoteState(tx, run.note, note.state, note);
  await noteActivity(tx, run.desk);
}
