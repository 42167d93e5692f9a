import { refused } from '../base/errors.ts';
import { nextNumber } from '../catalog/counters.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { currentSession, noteActivity } from '../session/row.ts';
import { addDependencies } from './dependencies.ts';
import { checkPriority } from './file.ts';
import { lockNote, noteById } from './note.ts';
import { oweIssue } from './owed.ts';
import { endRun, openRunOf, setNoteState } from './state.ts';
import { type ChangedNote, writeNote } from './transact.ts';

async function changeNote(
  context: Context,
  id: string,
  change: (tx: Db, note: Row<'notes'>) => Promise<unknown>,
): Promise<ChangedNote> {
  const catalog = await context.catalog();
  return writeNote(context, async (tx) => {
    await lockNote(tx, id);
    await change(tx, await noteById(tx, id));
    await noteActivity(tx, catalog.desk);
    return id;
  });
}

/** Queues a failed or closed note again, in the worktree that it had, or has the refinery try a parked merge again. */
export function retryNote(context: Context, id: string): Promise<ChangedNote> {
  return changeNote(context, id, async (tx, { state, tool }) => {
    if (tool === null) throw refused(`Cannot retry ${id}: it is a plain note, not work. File work with "lull tool".`);
    if (state === 'merged') throw refused(`Cannot retry ${id}: it is merged. File a new note for further work.`);
    if (state === 'running')
      throw refused(`Cannot retry ${id}: it has a goal. If that is parked, run "lull goal resume ${id}".`);
    if (state === 'gating') await tx.updateTable('runs').set({ parked: null }).where('note', '=', id).execute();
    if (state === 'failed' || state === 'closed') await setNoteState(tx, id, 'queued');
    if (state !== 'gating') await oweIssue(tx, id, { reopen: 1 });
  });
}

/** Gives a note up, and so releases the notes behind it. Its worktree and branch stay. */
export async function closeNote(context: Context, id: string): Promise<ChangedNote> {
  const catalog = await context.catalog();
  return changeNote(context, id, async (tx, { state }) => {
    if (state === 'merged' || state === 'closed') return;
    // Another desk's refinery may be taking the run into its gate right now.
    const seen = await openRunOf(tx, id);
    if (seen) await catalog.lockDesk(tx, seen.desk);
    const run = seen && (await openRunOf(tx, id));
    // A forced stop leaves a run in the gate, where nothing can land it until its desk starts again.
    if (run?.state === 'gating' && !run.parked && (await currentSession(tx, run.desk)))
      throw refused(`Cannot close ${id}: it is in the gate, and may land. Try again after it.`);
    await (run ? endRun(tx, run, 'abandoned', { state: 'closed' }) : setNoteState(tx, id, 'closed'));
  });
}

export function setPriority(context: Context, id: string, priority: number): Promise<ChangedNote> {
  checkPriority(priority);
  return changeNote(context, id, async (tx) => {
    await tx.updateTable('notes').set({ priority }).where('id', '=', id).execute();
    await oweIssue(tx, id, { reprioritize: 1 });
  });
}

export function orderNote(context: Context, id: string, after: readonly string[]): Promise<ChangedNote> {
  return changeNote(context, id, async (tx, { state }) => {
    // Taking a number makes desks take turns, so that two cannot each add one half of a cycle.
    await nextNumber(tx, 'order:');
    await addDependencies(tx, id, after);
    if (!['queued', 'blocked', 'failed'].includes(state))
      throw refused(`Cannot make ${id} wait: it is ${state} already.`);
    await oweIssue(tx, id);
  });
}
