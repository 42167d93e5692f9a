// What a person does with goals.

import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { badUsage, refused } from '../base/errors.ts';
import { makePrivateDir } from '../base/files.ts';
import { checkText, requireText } from '../base/limits.ts';
import { didYouMean } from '../base/text.ts';
import type { Db } from '../catalog/schema.ts';
import { seatsOf } from '../config/config.ts';
import type { Context } from '../context.ts';
import { forgetLogins } from '../esps/pauses.ts';
import { endRun, openRunOf } from '../notes/state.ts';
import { findSeat, keepSeats } from '../seat-keeper/seats.ts';
import { noteActivity } from '../session/row.ts';
import { isOpen } from './machine.ts';
import { applyEvent, createGoal, dropGoal, type GoalRow, goalById, limitsOf } from './store.ts';
import { detailsOf, type GoalDetails, type GoalView, viewOf } from './view.ts';

/** `name` is a goal's id, its note's id, or a seat's name for the goal that the seat held last. */
async function findGoal(tx: Db, desk: string, name: string): Promise<GoalRow> {
  const goals = tx.selectFrom('goals').selectAll().orderBy('created_at', 'desc').limit(1);
  const seat = await findSeat(tx, desk, name);
  const goal =
    (await goals.where('id', '=', seat?.goal ?? name).executeTakeFirst()) ??
    (await goals.where('note', '=', name).executeTakeFirst()) ??
    (await goals.where('desk', '=', desk).where('seat', '=', name).executeTakeFirst());
  if (!goal)
    throw badUsage(`There is no goal for ${name}. Give a goal's id, its note's id or a seat; see "lull goal list".`);
  return goal;
}

async function changeGoal(
  context: Context,
  name: string,
  change: (tx: Db, goal: GoalRow) => Promise<unknown>,
): Promise<GoalView> {
  const catalog = await context.catalog();
  return catalog.write(async (tx) => {
    const goal = await findGoal(tx, catalog.desk, name);
    if (goal.desk !== catalog.desk)
      throw refused(`Cannot change ${goal.id}: it belongs to another desk. Run this there.`);
    await change(tx, goal);
    return viewOf(await goalById(tx, goal.id));
  });
}

function requireOpen(verb: string, goal: GoalRow): void {
  if (!isOpen(goal))
    throw refused(`Cannot ${verb} ${goal.id}: it is ${goal.state}. Set a new goal, or use "lull note retry".`);
}

/** A turn that runs may finish. No further one starts. */
export function pauseGoal(context: Context, name: string): Promise<GoalView> {
  return changeGoal(context, name, (tx, goal) => {
    requireOpen('pause', goal);
    return applyEvent(tx, goal, { type: 'pause' }, limitsOf(context.config(), goal));
  });
}

/** Clears the goal's wait, and has it prompted once. */
export function resumeGoal(context: Context, name: string, message?: string): Promise<GoalView> {
  checkText('The message', message ?? '');
  // A resume renews the goal's wake and turns, and its prompt says that a person spoke.
  if (context.env.LULL_SEAT) throw refused('Cannot resume a goal from inside a turn. Send mail, or report blocked.');
  return changeGoal(context, name, async (tx, goal) => {
    requireOpen('resume', goal);
    await forgetLogins(tx, goal.desk, goal.role);
    await applyEvent(tx, goal, { type: 'resume', message }, limitsOf(context.config(), goal));
  });
}

/** Ends the goal and its turn. Its note is `failed`, and keeps its branch for `note retry`. */
export function clearGoal(context: Context, name: string): Promise<GoalView> {
  return changeGoal(context, name, async (tx, goal) => {
    if (!isOpen(goal)) return;
    const run = goal.note === null ? undefined : await openRunOf(tx, goal.note);
    await (run ? endRun(tx, run, 'failed', { state: 'failed', detail: 'its goal was cleared' }) : dropGoal(tx, goal));
  });
}

/** Ends what a new goal replaces. A note that had the seat goes back to the queue; a parked one has left the seat already. */
async function vacate(tx: Db, desk: string, seat: string): Promise<void> {
  const staging = await tx
    .selectFrom('runs')
    .selectAll()
    .where((eb) => eb.and({ state: 'staging', desk, seat }))
    .executeTakeFirst();
  if (staging) await endRun(tx, staging, 'abandoned', { state: 'queued' });
  const held = await findSeat(tx, desk, seat);
  const goal = held?.goal ? await goalById(tx, held.goal) : undefined;
  if (!goal || !isOpen(goal)) return;
  const run = goal.note === null ? undefined : await openRunOf(tx, goal.note);
  if (!run) await dropGoal(tx, goal);
  else if (goal.state === 'active' || held?.fence) await endRun(tx, run, 'abandoned', { state: 'queued' });
}

/** Gives a seat a goal with no note. It works in an empty repository of its own, whose changes are its progress. */
export async function setGoal(context: Context, seat: string, text: string): Promise<GoalView> {
  requireText('The goal', text);
  const config = context.config();
  const seats = seatsOf(config);
  const role = seats.find(({ name }) => name === seat)?.role;
  const names = seats.map(({ name }) => name);
  if (!role) throw badUsage(`There is no seat ${seat}. ${didYouMean(seat, names)}`);
  const catalog = await context.catalog();
  const [{ git }, { fingerprint }] = await Promise.all([import('../git/git.ts'), import('../git/worktree.ts')]);
  makePrivateDir(join(context.paths.state, 'goals'));
  const worktree = mkdtempSync(join(context.paths.state, 'goals', `${seat}-`));
  await git(worktree, ['init', '--quiet']);
  const fields = {
    desk: catalog.desk,
    seat,
    role,
    note: null,
    run: null,
    text,
    worktree,
    fingerprint: await fingerprint(worktree, []),
  };
  return catalog.write(async (tx) => {
    await keepSeats(tx, catalog.desk, config);
    await vacate(tx, catalog.desk, seat);
    await noteActivity(tx, catalog.desk);
    return viewOf(await createGoal(tx, fields));
  });
}

export async function showGoal(context: Context, name: string): Promise<GoalDetails> {
  const catalog = await context.catalog();
  return catalog.read(async (tx) => detailsOf(tx, await findGoal(tx, catalog.desk, name)));
}
