// Records how a turn ended, once its unit is gone.

import type { Db, Row } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import { removeStaleLocks } from '../git/folders.ts';
import { commitOf } from '../git/git.ts';
import { fingerprint } from '../git/worktree.ts';
import { wasNotTaken } from '../goals/machine.ts';
import { applyEvent, type GoalRow, goalById, limitsOf } from '../goals/store.ts';
import { forgetJob, readJobResult } from '../jobs/jobs.ts';
import { endRun, setNoteState } from '../notes/state.ts';
import type { ServiceTools } from '../service/service.ts';
import { noteActivity } from '../session/row.ts';
import { jobUnit } from '../systemd/names.ts';
import { type Ending, endingOf } from './ending.ts';
import type { StoredConversation } from './launch.ts';
import { pauseRole } from './pauses.ts';

/** The worktree after the turn; both are undefined if it can no longer be read. */
export interface Aftermath {
  fingerprint: string | undefined;
  head: string | undefined;
}

async function recordSpending(tx: Db, turn: Row<'turns'>, { outcome, detail, agent }: Ending): Promise<void> {
  const usage = agent?.usage ?? (wasNotTaken(outcome) ? { tokens: 0, cacheReadTokens: 0, cost: 0 } : undefined);
  const spent = { tokens: usage?.tokens, cache_read_tokens: usage?.cacheReadTokens, cost: usage?.cost };
  await tx
    .updateTable('turns')
    .set({ state: 'ended', outcome, detail, ended_at: Date.now(), ...spent })
    .where('id', '=', turn.id)
    .execute();
  await tx
    .updateTable('sessions')
    .set((eb) => ({
      tokens: eb('tokens', '+', spent.tokens ?? 0),
      cost: eb('cost', '+', spent.cost ?? 0),
      unmetered: eb('unmetered', '+', usage ? 0 : 1),
      unpriced: eb('unpriced', '+', typeof spent.cost === 'number' ? 0 : 1),
    }))
    .where('id', '=', turn.session)
    .execute();
}

/** Hands the branch of a goal that is done to the refinery. Only now is nothing writing to the worktree. */
async function submit(tx: Db, goal: GoalRow, head: string | undefined): Promise<void> {
  const run = await tx
    .selectFrom('runs')
    .selectAll()
    .where('id', '=', goal.run)
    .where('state', '=', 'working')
    .executeTakeFirst();
  if (!run) return;
  if (!head) return endRun(tx, run, 'failed', { state: 'failed', detail: `its worktree ${run.worktree} is gone` });
  await tx
    .updateTable('runs')
    .set({ state: 'submitted', head, updated_at: Date.now() })
    .where('id', '=', run.id)
    .execute();
  await setNoteState(tx, run.note, 'gating');
}

/** Safe to repeat: only the first call for a turn changes anything. */
export async function recordEnding(
  tx: Db,
  config: Config,
  id: number,
  ending: Ending,
  after: Aftermath,
): Promise<void> {
  const turn = await tx.selectFrom('turns').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
  if (turn.state === 'ended') return;
  const { outcome, detail, agent } = ending;
  await recordSpending(tx, turn, ending);
  await tx.updateTable('seats').set({ fence: null }).where('desk', '=', turn.desk).where('fence', '=', id).execute();
  if (wasNotTaken(outcome) || outcome === 'unconfirmed') {
    const state = outcome === 'unconfirmed' ? outcome : 'delivered';
    await tx
      .updateTable('mail')
      .set({ state })
      .where('desk', '=', turn.desk)
      .where('state', '=', 'read')
      .where('turn', '=', id)
      .execute();
  }

  const before = await goalById(tx, turn.goal);
  if (turn.session !== null) await pauseRole(tx, before, ending);
  const stored =
    agent?.conversation && ({ session: turn.session, conversation: agent.conversation } satisfies StoredConversation);
  const changed = after.fingerprint !== undefined && after.fingerprint !== before.fingerprint;
  const carried = {
    fingerprint: after.fingerprint ?? before.fingerprint,
    // After a turn with no summary, the conversation's totals would charge that turn's usage to the next.
    conversation: stored ? JSON.stringify(stored) : !agent && wasNotTaken(outcome) ? before.conversation : null,
  };
  const event = {
    type: 'settle',
    reason: turn.reason,
    outcome,
    reported: turn.reported === 1,
    changed,
    detail,
  } as const;
  const goal = await applyEvent(tx, { ...before, ...carried }, event, limitsOf(config, before));
  if (goal.state === 'done') await submit(tx, goal, after.head);
  if (turn.session !== null) await noteActivity(tx, turn.desk);
}

/** `ending` overrides what the job left, for a turn that could not be launched. */
export async function settleTurn(
  { context, config, catalog }: Pick<ServiceTools, 'context' | 'config' | 'catalog'>,
  turn: Row<'turns'>,
  { stopping = false, ending }: { stopping?: boolean; ending?: Ending } = {},
): Promise<Ending> {
  const unit = jobUnit('turn', turn.id);
  const found = ending ?? endingOf(readJobResult(context, unit), stopping);
  const { worktree, state, run } = await catalog.read((tx) => goalById(tx, turn.goal));
  const linked = await catalog.read((tx) =>
    tx.selectFrom('runs').select('branch').where('id', '=', run).executeTakeFirst(),
  );
  try {
    removeStaleLocks(worktree, linked?.branch);
  } catch {
    // An agent that has wrecked its git folder must not keep its turn from ending.
  }
  const [digest, head] = await Promise.all([
    fingerprint(worktree).catch(() => undefined),
    state === 'done' ? commitOf(worktree, 'HEAD') : undefined,
  ]);
  await catalog.write((tx) => recordEnding(tx, config, turn.id, found, { fingerprint: digest, head }));
  await forgetJob(context, unit);
  return found;
}
