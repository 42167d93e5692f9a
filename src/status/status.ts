import { messageOf } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { iso, now } from '../base/time.ts';
import type { Db, StopReason } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import { readUserFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { footerOf } from '../goals/footer.ts';
import { openStates } from '../goals/machine.ts';
import { type Decision, decide, type FactoryState, objectionTo, type StopMode } from '../idle/decide.ts';
import type { Evidence, Item } from '../idle/evidence.ts';
import { type Outside, readPolled, takeSnapshot } from '../idle/snapshot.ts';
import { countMail } from '../mail/retention.ts';
import { findReceipt, type Receipt, type Spending, spendingOf } from '../session/audit.ts';
import { readSessionFile, type SessionFile } from '../session/file.ts';
import { readPhase } from '../session/phase.ts';
import { describeUnits, type UnitStatus } from './units.ts';

export interface GoalLine {
  id: string;
  seat: string;
  note: string | null;
  state: string;
  footer: string;
}

export interface Status extends Spending {
  state: FactoryState;
  session: { id: string; startedAt: string } | null;
  units: UnitStatus[];
  evidence: Evidence[];
  parked: Item[];
  idleSince: string | null;
  stopsAt: string | null;
  mail: number;
  budget: Config['budget'];
  goals: GoalLine[];
  esps: 'on' | 'off';
  /** Why the factory is draining, if it is. */
  draining: StopReason | null;
  /** lull.ini differs from what this session started with. */
  configChanged: boolean;
  /** While off: the last session's receipt, and why a newer one is still to be written. */
  last: Receipt | null;
  receiptOwed: string | null;
}

export interface DryRun extends Status {
  wouldStop: boolean;
  objection: string | null;
  steps: string[];
}

async function readGoalLines(tx: Db, desk: string): Promise<GoalLine[]> {
  const goals = await tx
    .selectFrom('goals')
    .select(['id', 'seat', 'note', 'state', 'deadline', 'detail', 'turns'])
    .select((eb) => eb.fn<string>('substr', ['text', eb.lit(1), eb.lit(200)]).as('text'))
    .where('desk', '=', desk)
    .where('state', 'in', openStates)
    .limit(limits.listedItems)
    .execute();
  return goals.map((goal) => ({
    id: goal.id,
    seat: goal.seat,
    note: goal.note,
    state: goal.state,
    footer: footerOf(goal, Date.now()),
  }));
}

function hasChanged({ paths }: Context, session: SessionFile): boolean {
  try {
    return (readUserFile(paths.config) ?? '') !== session.configText;
  } catch {
    return true;
  }
}

const nothingSpent: Spending = { prompts: 0, tokens: 0, cost: 0, unmeteredTurns: 0 };

/** The status for what was seen outside the catalog, with the decision behind it. */
export async function statusOf(context: Context, config: Config, outside: Outside): Promise<[Status, Decision]> {
  const isOff = outside.phase === 'off';
  const file = readSessionFile(context.paths);
  const [units, snapshot] = await Promise.all([
    describeUnits(context, outside.units),
    takeSnapshot(context, config, outside),
  ]);
  const decision = decide(snapshot, config, now());
  const floor = 'floor' in snapshot ? snapshot.floor : undefined;
  const catalog = floor && (await context.catalog(config.catalog));
  const rest = await catalog?.read(async (tx) => ({
    mail: await countMail(tx, catalog.desk),
    goals: await readGoalLines(tx, catalog.desk),
    last: isOff ? await findReceipt(tx, catalog.desk) : undefined,
  }));
  const { prompts, tokens, cost, unmeteredTurns } = floor?.session
    ? spendingOf(floor.session)
    : (rest?.last ?? nothingSpent);
  const { state, evidence, parked, grace } = decision;
  const status: Status = {
    state,
    session: file && !isOff ? { id: file.id, startedAt: iso(file.startedAt) } : null,
    units,
    evidence,
    parked,
    idleSince: grace ? iso(grace.sinceMs) : null,
    stopsAt: grace ? iso(grace.endsAtMs) : null,
    mail: rest?.mail ?? 0,
    prompts,
    tokens,
    cost,
    unmeteredTurns,
    budget: config.budget,
    goals: rest?.goals ?? [],
    esps: floor?.espsOff ? 'off' : 'on',
    draining: !isOff && floor?.session?.state === 'draining' ? floor.session.reason : null,
    configChanged: file !== undefined && !isOff && hasChanged(context, file),
    last: rest?.last ?? null,
    receiptOwed: file && isOff ? 'the session has not been closed yet' : null,
  };
  return [status, decision];
}

async function look(context: Context): Promise<[Status, Decision]> {
  const config = context.config();
  // The catalog opens while the bus answers.
  const reading = readPhase(context);
  context.catalog(config.catalog).catch(() => {});
  const seen = await reading;
  return statusOf(context, config, { ...seen, polled: seen.phase === 'off' ? [] : await readPolled(context, config) });
}

/** Reads every source now. A session that it finds dead gets its receipt first. */
export async function status(context: Context): Promise<Status> {
  const [found] = await look(context);
  if (found.receiptOwed === null) return found;
  try {
    await (await import('../session/mend.ts')).finishDeadSession(context);
  } catch (error) {
    return { ...found, receiptOwed: messageOf(error) };
  }
  return (await look(context))[0];
}

/** What `stop` would decide and do. It changes nothing. */
export async function dryRunStop(context: Context, mode: StopMode = 'plain'): Promise<DryRun> {
  const { stepsOf } = await import('../session/stop.ts');
  const [found, decision] = await look(context);
  // A drain waits for what it can see, and is refused only when it cannot be recorded.
  const waits = mode === 'drain' && !decision.blockers.some(({ cause }) => cause === 'catalog');
  const objection = (waits ? undefined : objectionTo(mode, decision)) ?? null;
  const steps = found.state === 'off' ? [] : stepsOf(mode, context.config().stop.purge !== undefined);
  return { ...found, wouldStop: objection === null && found.state !== 'off', objection, steps };
}
