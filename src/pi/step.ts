// lull's side of the pi extension: one event of a person's own pi session, through the goals' state machine.
import { badUsage, refused } from '../base/errors.ts';
import { checkText, requireText } from '../base/limits.ts';
import { printable } from '../base/text.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import { composePrompt } from '../esps/prompt.ts';
import { recordEnding } from '../esps/settle.ts';
import { tryGit } from '../git/git.ts';
import { fingerprint } from '../git/worktree.ts';
import { interactiveRole } from '../goals/floor.ts';
import { footerOf } from '../goals/footer.ts';
import { nextPrompt, openStates, type Report } from '../goals/machine.ts';
import { checkReport, storing } from '../goals/report.ts';
import { applyEvent, createGoal, dropGoal, type GoalRow, goalById, limitsOf } from '../goals/store.ts';
import { detailsOf, type GoalDetails } from '../goals/view.ts';
import { type PiAction, type PiEnding, type PiReply, type PiRequest, reportTool } from './protocol.ts';

/** What `lull usage` calls the seat of every interactive pi. */
const ledgerSeat = 'pi';

interface Scene {
  tx: Db;
  desk: string;
  config: Config;
  /** The seat of this pi session's goals. */
  seat: string;
  cwd: string;
  /** Of the repository that pi works in, if it does. */
  digest: string | undefined;
}

async function digestOf(cwd: string): Promise<string | undefined> {
  const { ok, stdout } = await tryGit(cwd, ['rev-parse', '--show-toplevel']);
  return ok ? fingerprint(stdout).catch(() => undefined) : undefined;
}

function openGoal({ tx, desk, seat }: Scene): Promise<GoalRow | undefined> {
  const goals = tx.selectFrom('goals').selectAll().where('desk', '=', desk).where('seat', '=', seat);
  return goals.where('state', 'in', openStates).executeTakeFirst();
}

function liveTurn({ tx, desk, seat }: Scene): Promise<Row<'turns'> | undefined> {
  return tx
    .selectFrom('turns')
    .innerJoin('goals', 'goals.id', 'turns.goal')
    .selectAll('turns')
    .where('turns.desk', '=', desk)
    .where('turns.state', '=', 'running')
    .where('goals.seat', '=', seat)
    .executeTakeFirst();
}

async function settle(scene: Scene, turn: Row<'turns'>, ending: PiEnding): Promise<string | undefined> {
  const { tx, config, digest } = scene;
  const { outcome, detail, usage, usedTools, pause } = ending;
  const after = { fingerprint: digest ?? (usedTools ? `turn ${turn.id}` : undefined), head: undefined };
  const agent = { usage, conversation: null, failure: null };
  await recordEnding(tx, config, turn.id, { outcome, detail, agent }, after);
  const goal = await goalById(tx, turn.goal);
  if (goal.state === 'blocked')
    return `The goal is blocked: ${goal.detail ?? 'it needs you'}. Go on with /goal resume.`;
  if (!pause || !nextPrompt(goal, 'none', Date.now())) return undefined;
  await applyEvent(tx, goal, { type: 'pause' }, limitsOf(config, goal));
  return 'The goal is paused, as its turn did not finish. Go on with /goal resume.';
}

async function takeReport(scene: Scene, fence: string | undefined, report: Report): Promise<string> {
  const [goal, turn] = [await openGoal(scene), await liveTurn(scene)];
  if (!goal || goal.id !== fence) throw refused('Report refused: that goal is over, or was replaced. Stop here.');
  if (goal.state === 'blocked' && !turn && report.kind !== 'done')
    throw refused('Report refused: the goal is blocked until the person runs /goal resume.');
  if (turn) await scene.tx.updateTable('turns').set({ reported: 1 }).where('id', '=', turn.id).execute();
  const next = await applyEvent(scene.tx, goal, { type: 'report', report }, limitsOf(scene.config, goal));
  return `Accepted (${footerOf(next, Date.now())}). End your turn now.`;
}

/** Returns what to tell the person or the agent, if anything. */
async function act(scene: Scene, action: PiAction): Promise<string | GoalDetails | undefined> {
  const { tx, desk, config, seat, cwd, digest } = scene;
  if (action.kind === 'look') return undefined;
  if (action.kind === 'report') return takeReport(scene, action.goal, action.report);
  if (action.kind === 'open' || action.kind === 'settle') {
    const turn = await liveTurn(scene);
    if (action.kind === 'settle') return turn?.id === action.turn ? settle(scene, turn, action.ending) : undefined;
    const lost = { outcome: 'unconfirmed', detail: 'its pi ended with no result', usage: null } as const;
    return turn && settle(scene, turn, { ...lost, usedTools: false, pause: true });
  }
  const goal = await openGoal(scene);
  if (action.kind === 'set') {
    if (goal) await dropGoal(tx, goal);
    const place = { desk, seat, role: interactiveRole, worktree: cwd, fingerprint: digest ?? null };
    await createGoal(tx, { ...place, note: null, run: null, text: action.text });
    return undefined;
  }
  if (!goal) throw badUsage('This pi session has no open goal. Set one with /goal TEXT.');
  if (action.kind === 'show') return detailsOf(tx, goal);
  const event = action.kind === 'resume' ? ({ type: 'resume', message: action.text } as const) : { type: action.kind };
  await applyEvent(tx, goal, event, limitsOf(config, goal));
  return undefined;
}

/** Claims the next prompt if one is due and pi can take it. */
async function proceed(scene: Scene, ready: boolean): Promise<PiReply> {
  const { tx, desk, config } = scene;
  const goal = await openGoal(scene);
  if (!goal) return {};
  const nowMs = Date.now();
  const standing = (now: GoalRow): PiReply => ({ goal: now.id, footer: printable(`goal: ${footerOf(now, nowMs)}`) });
  const next = nextPrompt(goal, 'none', nowMs);
  if (next && next.at > nowMs) return { ...standing(goal), wakeAt: next.at };
  if (!next || !ready || (await liveTurn(scene))) return standing(goal);
  const { reason } = next;
  const turn = await tx
    .insertInto('turns')
    .values({ desk, seat: ledgerSeat, goal: goal.id, reason, state: 'running', started_at: nowMs })
    .returning('id')
    .executeTakeFirstOrThrow();
  const limits = limitsOf(config, goal);
  const prompted = await applyEvent(tx, goal, { type: 'prompt', reason, inbox: 'none' }, limits);
  const text = composePrompt({ goal: prompted, reason, maxWaitMs: limits.maxWaitMs, mail: [], reportTool });
  return { ...standing(prompted), prompt: { turn: turn.id, text } };
}

export async function stepPi(
  context: Context,
  { session, cwd, ready, action }: PiRequest,
  render: (goal: GoalDetails) => string,
): Promise<PiReply> {
  if (action.kind === 'set') requireText('The goal', action.text);
  if (action.kind === 'resume') checkText('The message', action.text);
  if (action.kind === 'report') checkReport(action.report);
  const digest = action.kind === 'set' || action.kind === 'settle' ? await digestOf(cwd) : undefined;
  const step = async (): Promise<PiReply> => {
    const config = context.config();
    const catalog = await context.catalog();
    const work = async (tx: Db): Promise<PiReply> => {
      const scene = { tx, desk: catalog.desk, config, seat: `${ledgerSeat}:${session}`, cwd, digest };
      const told = await act(scene, action);
      const text = told && printable(typeof told === 'string' ? told : render(told));
      return { ...(await proceed(scene, ready)), text };
    };
    return catalog.write(work, { quiet: true });
  };
  return action.kind === 'report' ? storing(step) : step();
}
