import { iso } from '../base/time.ts';
import type { Db } from '../catalog/schema.ts';
import type { GoalState } from './machine.ts';
import type { GoalRow } from './store.ts';

export interface GoalView {
  id: string;
  seat: string;
  note: string | null;
  text: string;
  state: Exclude<GoalState, 'cleared'>;
  wait: { deadline: string | null; nextCheck: string | null } | null;
  /** It was cleared or replaced, not reached. */
  cleared: boolean;
  detail: string | null;
  turns: number;
  worktree: string;
}

export interface GoalDetails extends GoalView {
  history: { at: string; kind: string; text: string }[];
}

export const viewColumns = [
  'id',
  'seat',
  'note',
  'text',
  'state',
  'deadline',
  'next_check',
  'detail',
  'turns',
  'worktree',
] as const;

export function viewOf(goal: Pick<GoalRow, (typeof viewColumns)[number]>): GoalView {
  const { id, seat, note, text, state, deadline, detail, turns, worktree } = goal;
  const wait =
    state === 'waiting' ? { deadline: deadline === null ? null : iso(deadline), nextCheck: goal.next_check } : null;
  return {
    id,
    seat,
    note,
    text,
    state: state === 'cleared' ? 'done' : state,
    wait,
    cleared: state === 'cleared',
    detail,
    turns,
    worktree,
  };
}

export async function detailsOf(tx: Db, goal: GoalRow): Promise<GoalDetails> {
  const events = await tx
    .selectFrom('goal_events')
    .select(['at', 'kind', 'text'])
    .where('goal', '=', goal.id)
    .orderBy('id')
    .execute();
  return { ...viewOf(goal), history: events.map((event) => ({ ...event, at: iso(event.at) })) };
}
