import { limits } from '../base/limits.ts';
import type { Db } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { openStates } from './machine.ts';
import type { GoalRow } from './store.ts';
import { type GoalView, viewColumns, viewOf } from './view.ts';

const pageSize = 1000;
const columns = [...viewColumns, 'created_at'] as const;
type Listed = Pick<GoalRow, (typeof columns)[number]>;

async function readRecent(tx: Db, desk: string): Promise<Listed[]> {
  const goals = tx.selectFrom('goals').select(columns).where('desk', '=', desk);
  const open = await goals.where('state', 'in', openStates).execute();
  // Not `state = 'done'`, for which the database would fetch and sort them all.
  const finished = goals.where('state', 'not in', [...openStates, 'cleared']);
  const done = await finished.orderBy('created_at', 'desc').limit(limits.listedItems).execute();
  return [...open, ...done].sort((a, b) => a.created_at - b.created_at);
}

function readAfter(tx: Db, desk: string, last: Listed | undefined): Promise<Listed[]> {
  const { created_at = 0, id = '' } = last ?? {};
  return tx
    .selectFrom('goals')
    .select(columns)
    .where('desk', '=', desk)
    .where('created_at', '>=', created_at)
    .where((eb) => eb('created_at', '>', created_at).or('id', '>', id))
    .orderBy('created_at')
    .orderBy('id')
    .limit(pageSize)
    .execute();
}

/** The desk's open goals and the last that are done, or with `all` every one; oldest first. No page is empty. */
export async function* goalPages(context: Context, { all = false } = {}): AsyncGenerator<GoalView[]> {
  const catalog = await context.catalog();
  let goals: Listed[] = [];
  do {
    const last = goals.at(-1);
    goals = await catalog.read((tx) => (all ? readAfter(tx, catalog.desk, last) : readRecent(tx, catalog.desk)));
    if (goals.length > 0) yield goals.map(viewOf);
  } while (all && goals.length === pageSize);
}
