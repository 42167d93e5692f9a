import type { Db } from '../catalog/schema.ts';
import type { GoalRow } from '../goals/store.ts';
import type { Ending } from './ending.ts';

const mostDoublings = 6;

/** It doubles with each limit in a row, as each try is a prompt of the budget. */
async function shortestPauseMs(tx: Db, goal: string, firstPauseMs: number): Promise<number> {
  const turns = tx.selectFrom('turns').select('outcome').where('goal', '=', goal).orderBy('id', 'desc');
  const [, ...earlier] = await turns.limit(mostDoublings + 1).execute();
  return firstPauseMs * 2 ** [...earlier, undefined].findIndex((turn) => turn?.outcome !== 'rate-limit');
}

export async function pauseRole(
  tx: Db,
  { id, desk, role }: GoalRow,
  { outcome, detail = '', agent }: Ending,
): Promise<void> {
  if (outcome !== 'rate-limit' && outcome !== 'login') return;
  const resetsAt = (agent?.failure?.kind === 'rate-limit' && agent.failure.resetsAt) || 0;
  const until = Math.max(Math.ceil(resetsAt), Date.now() + (await shortestPauseMs(tx, id, resetsAt ? 1000 : 60_000)));
  const pause = { kind: outcome, until: outcome === 'login' ? null : until, detail };
  await tx
    .insertInto('role_pauses')
    .values({ desk, role, ...pause })
    .onConflict((conflict) => conflict.columns(['desk', 'role']).doUpdateSet(pause))
    .execute();
}

/** Lets the desk's roles, or one of them, try to log in again. */
export async function forgetLogins(tx: Db, desk: string, role?: string): Promise<void> {
  await tx
    .deleteFrom('role_pauses')
    .where((eb) => eb.and({ desk, role, kind: 'login' }))
    .execute();
}
