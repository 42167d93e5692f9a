// What a run needs of Beads: its claim, and an identity for its worktree and for the refinery's clone.
import { messageOf } from '../base/errors.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { enrolNote, oweIssue } from '../notes/owed.ts';
import { endRun } from '../notes/state.ts';
import { backoffMs, timeOf } from './outbox.ts';
import { isClaimed, setWaiting, whyNotReady } from './queue.ts';
import { isUnreachable } from './server.ts';
import { readSettings } from './settings.ts';
import { bindClone, hideMetadata } from './stamp.ts';
import { type NoteText, type Tracker, withTracker } from './tracker.ts';

type Run = Row<'runs'>;

/** Ends the run, and puts its note back. */
type Retreat = (tx: Db) => Promise<void>;

function retreat(run: Run, then: (tx: Db) => Promise<unknown>): Retreat {
  return async (tx) => {
    await endRun(tx, run, 'abandoned', { state: 'queued' });
    await then(tx);
  };
}

/** A server that is down or wrong is not the note's fault. It waits in the outbox, longer each time. */
function postpone(catalog: Catalog, run: Run, error: unknown): Retreat {
  return retreat(run, async (tx) => {
    const link = await tx
      .updateTable('beads_links')
      .set((eb) => ({ setbacks: eb('setbacks', '+', 1) }))
      .where('note', '=', run.note)
      .returning('setbacks')
      .executeTakeFirst();
    const attempts = link?.setbacks ?? 1;
    const next_at = (await timeOf(tx, catalog)) + backoffMs(attempts);
    await oweIssue(tx, run.note, { attempts, next_at, last_error: messageOf(error) });
  });
}

/** Returns why the issue cannot be had, if so. */
async function claim(
  tracker: Tracker,
  catalog: Catalog,
  run: Run,
  link: Row<'beads_links'>,
): Promise<string | undefined> {
  const { note, seat } = run;
  const record = (claimant: string | null, text?: NoteText): Promise<unknown> => {
    const change = async (tx: Db): Promise<void> => {
      if (text) await tx.updateTable('notes').set(text).where('id', '=', note).execute();
      await tx.updateTable('beads_links').set({ claimant }).where('note', '=', note).execute();
    };
    return catalog.write(change, { quiet: true });
  };
  const [issue] = await tracker.issues([link.issue ?? '']);
  // A claim from before a crash, a stop or a failure still stands, whichever seat goes on with it.
  if (issue && isClaimed(issue, link)) return undefined;
  // bd lets anyone claim an issue that is blocked or closed.
  if (!issue || !(await tracker.ready([issue])).has(issue.id)) return whyNotReady(tracker, issue);
  // An issue that a person filed may have been edited since it got its note.
  await record(seat, link.token === null ? (await tracker.texts([issue.id])).get(issue.id) : undefined);
  try {
    await tracker.bd(['update', '--claim', '--', issue.id], { actor: seat });
    return undefined;
  } catch (error) {
    const rival = /already claimed by (.*)/.exec(messageOf(error))?.[1];
    if (rival === undefined) throw error;
    // The rival may be a seat of the same name in another factory.
    await record(null);
    return `is assigned to ${rival}`;
  }
}

/** Claims the run's issue under its seat's name. Returns a retreat if the run cannot go on. */
export async function claimIssue(context: Context, tool: Tool, run: Run): Promise<Retreat | undefined> {
  const catalog = await context.catalog();
  const link = await catalog.read((tx) =>
    tx.selectFrom('beads_links').selectAll().where('note', '=', run.note).executeTakeFirst(),
  );
  if (!link?.issue) return retreat(run, (tx) => enrolNote(tx, run.note, tool.name));
  try {
    const waiting = await withTracker(context, tool, (tracker) => claim(tracker, catalog, run, link));
    return waiting === undefined ? undefined : retreat(run, (tx) => setWaiting(tx, run.note, waiting));
  } catch (error) {
    return postpone(catalog, run, error);
  }
}

/** Applies the identity rule to the run's worktree. Returns a retreat if it cannot. */
export async function bindWorktree(
  context: Context,
  tool: Tool,
  run: Run,
  worktree: string,
): Promise<Retreat | undefined> {
  const catalog = await context.catalog();
  try {
    await withTracker(context, tool, async ({ server, facts }) => {
      await hideMetadata(worktree);
      await bindClone(worktree, server.settings.address, facts.id);
    });
  } catch (error) {
    return postpone(catalog, run, error);
  }
  const forgive = (tx: Db): Promise<unknown> =>
    tx.updateTable('beads_links').set({ setbacks: 0 }).where('note', '=', run.note).execute();
  await catalog.write(forgive, { quiet: true });
  return undefined;
}

/** Finished work does not wait for a server that is down: the clone then gets the identity that it had last. */
export async function bindRefinery(context: Context, tool: Tool, clone: string): Promise<void> {
  try {
    await withTracker(context, tool, ({ server, facts }) => bindClone(clone, server.settings.address, facts.id));
  } catch (error) {
    const binding = isUnreachable(error) && readSettings(context, tool).binding;
    if (!binding) throw error;
    await bindClone(clone, binding.address, binding.id);
  }
}
