import { badUsage, exitCodes, failed, LullError, messageOf, refused } from '../base/errors.ts';
import { checkText } from '../base/limits.ts';
import type { Db } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import { findSeat } from '../seat-keeper/seats.ts';
import type { Report } from './machine.ts';
import { applyEvent, type GoalRow, goalById, limitsOf } from './store.ts';
import { type GoalView, viewOf } from './view.ts';

async function fencedGoal(tx: Db, desk: string, seat: string, fence: string): Promise<GoalRow> {
  const held = await findSeat(tx, desk, seat);
  if (held?.goal && held.fence !== null && String(held.fence) === fence) return goalById(tx, held.goal);
  throw refused(
    `Report refused: fence ${fence} is not ${seat}'s current one. Its turn is over, or its goal was replaced. Stop here.`,
  );
}

/** Work that is not committed would not be merged, and the agent is still there to commit it. */
async function refuseUncommitted(context: Context, goal: GoalRow): Promise<void> {
  const catalog = await context.catalog();
  const run = await catalog.read((tx) =>
    tx.selectFrom('runs').selectAll().where('id', '=', goal.run).executeTakeFirstOrThrow(),
  );
  const [{ leftovers }, { git }] = await Promise.all([import('../git/worktree.ts'), import('../git/git.ts')]);
  const changes = await leftovers(run);
  if (changes.length === 0) return;
  // Beside real commits, an untracked file may be scratch. It keeps the worktree from being removed.
  const hasCommits = (): Promise<string> =>
    git(run.worktree, ['rev-list', '-1', 'HEAD', '--not', `--exclude=${run.branch}`, '--branches', '--remotes']);
  if (!changes.some(({ tracked }) => tracked) && (await hasCommits())) return;
  const paths = changes
    .slice(0, 10)
    .map(({ path }) => path)
    .join(', ');
  throw refused(
    `Report refused: only commits are merged, and these are not committed: ${paths}. Commit or undo them, then report done again.`,
  );
}

export async function storeReport(
  tx: Db,
  desk: string,
  config: Config,
  from: { seat: string; fence: string },
  report: Report,
): Promise<GoalRow> {
  const goal = await fencedGoal(tx, desk, from.seat, from.fence);
  if (goal.state === 'done' && report.kind !== 'done')
    throw refused('Report refused: this goal has been reported done. Stop here.');
  await tx.updateTable('turns').set({ reported: 1 }).where('id', '=', Number(from.fence)).execute();
  return applyEvent(tx, goal, { type: 'report', report }, limitsOf(config, goal));
}

export function checkReport(given: Report): void {
  checkText('The report', given.message ?? '');
  if (given.kind === 'wait') checkText('The next check', given.nextCheck ?? '');
}

/** Runs what stores a report, and makes plain that one which failed does not count. */
export async function storing<T>(store: () => Promise<T>): Promise<T> {
  try {
    return await store();
  } catch (error) {
    if (error instanceof LullError && error.exitCode === exitCodes.refused) throw error;
    throw failed(`The report was not stored, so it is not accepted. Report again. ${messageOf(error)}`, error);
  }
}

/** An agent's report from inside its turn. It counts only if this returns. */
export async function report(context: Context, given: Report): Promise<GoalView> {
  const { LULL_SEAT: seat, LULL_FENCE: fence } = context.env;
  if (!seat || !fence)
    throw badUsage(
      'Cannot report: LULL_SEAT and LULL_FENCE are not set. Only an agent in a turn reports; see "lull goal".',
    );
  checkReport(given);
  return storing(async () => {
    const config = context.config();
    const catalog = await context.catalog();
    if (given.kind === 'done') {
      const goal = await catalog.read((tx) => fencedGoal(tx, catalog.desk, seat, fence));
      if (goal.run !== null) await refuseUncommitted(context, goal);
    }
    return viewOf(await catalog.write((tx) => storeReport(tx, catalog.desk, config, { seat, fence }, given)));
  });
}
