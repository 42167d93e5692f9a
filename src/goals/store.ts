import { nextNumber } from '../catalog/counters.ts';
import type { Db, Row } from '../catalog/schema.ts';
import { type Config, goalDefaults } from '../config/config.ts';
import { noteActivity } from '../session/row.ts';
import { interactiveRole } from './floor.ts';
import { advance, type GoalEvent, type GoalLimits, isOpen, newGoal } from './machine.ts';

export type GoalRow = Row<'goals'>;
export type NewGoal = Pick<GoalRow, 'desk' | 'seat' | 'role' | 'note' | 'run' | 'text' | 'worktree' | 'fingerprint'>;

export function goalById(tx: Db, id: string): Promise<GoalRow> {
  return tx.selectFrom('goals').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
}

/** A goal in a person's own pi has the limits of the first role that runs pi, if there is one. */
export function limitsOf({ roles }: Config, goal: Pick<GoalRow, 'role'>): GoalLimits {
  const pi = goal.role === interactiveRole ? [...roles.values()].find(({ adapter }) => adapter === 'pi') : undefined;
  return roles.get(goal.role) ?? pi ?? goalDefaults;
}

async function record(tx: Db, goal: string, kind: string, text: string): Promise<void> {
  await tx.insertInto('goal_events').values({ goal, at: Date.now(), kind, text }).execute();
}

/** Stores a new goal, and gives it its seat if the desk has one of that name. */
export async function createGoal(tx: Db, fields: NewGoal): Promise<GoalRow> {
  const at = Date.now();
  const id = `goal:${await nextNumber(tx, 'goal:')}`;
  const goal: GoalRow = { ...fields, ...newGoal, id, conversation: null, created_at: at, updated_at: at };
  await tx.insertInto('goals').values(goal).execute();
  await tx.updateTable('seats').set({ goal: id }).where('desk', '=', goal.desk).where('name', '=', goal.seat).execute();
  await record(tx, id, 'set', '');
  return goal;
}

function describe(event: GoalEvent): [kind: string, text: string] {
  switch (event.type) {
    case 'prompt':
      return ['prompt', event.reason];
    case 'report':
      return [`report ${event.report.kind}`, event.report.message ?? ''];
    case 'settle':
      return [`turn ${event.outcome}`, event.detail ?? (event.changed ? 'worktree changed' : 'worktree unchanged')];
    default:
      return [event.type, ('message' in event && event.message) || ''];
  }
}

/** Runs an event through the state machine, and stores the result with a line of history. */
export async function applyEvent(tx: Db, goal: GoalRow, event: GoalEvent, limits: GoalLimits): Promise<GoalRow> {
  const at = Date.now();
  const advanced = advance(goal, event, limits, at);
  if (advanced === goal && event.type !== 'settle') return goal;
  const next: GoalRow = { ...goal, ...advanced, updated_at: at };
  const { id, text: _text, ...changes } = next;
  await tx.updateTable('goals').set(changes).where('id', '=', id).execute();
  await record(tx, id, ...describe(event));
  if (event.type === 'settle' && next.state === 'blocked' && goal.state !== 'blocked') {
    await record(tx, id, 'blocked', next.detail ?? '');
  }
  if (isOpen(goal) && !isOpen(next)) {
    await tx
      .deleteFrom('mail')
      .where('desk', '=', goal.desk)
      .where('state', 'in', ['sent', 'delivered'])
      .where('goal', '=', id)
      .execute();
  }
  if (goal.role !== interactiveRole) await noteActivity(tx, goal.desk);
  return next;
}

/** Ends a goal. Its turn, if one runs, loses its fence, and eSPS ends it. */
export async function dropGoal(tx: Db, goal: GoalRow): Promise<GoalRow> {
  await tx
    .updateTable('seats')
    .set({ fence: null })
    .where('desk', '=', goal.desk)
    .where('goal', '=', goal.id)
    .execute();
  return applyEvent(tx, goal, { type: 'clear' }, goalDefaults);
}
