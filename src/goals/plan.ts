// Who is prompted next, and why the others are not. eSPS, the dispatcher and the idle evidence share this one answer.

import type { Row } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Finding } from '../idle/finding.ts';
import type { Floor, FloorGoal } from './floor.ts';
import { nextPrompt, type PromptReason } from './machine.ts';

export type Obstacle = Pick<Finding, 'detail' | 'cause'>;

export type Step = { goal: FloorGoal } & (
  | { kind: 'prompt'; reason: PromptReason; seat: string }
  /** It is due, but mail is still on its way, or every seat of its role is taken. */
  | { kind: 'queued' }
  | { kind: 'later'; at: number; why: 'deadline' | 'rate-limit' | 'failure' }
  | { kind: 'parked'; obstacle: Obstacle }
);

export interface Plan {
  steps: Step[];
  /** Seats that the dispatcher may fill, the best first. */
  freeSeats: Floor['seats'];
}

/** Which of the session's budgets is spent, if any. */
export function spentBudget(
  session: Row<'sessions'> | undefined,
  { budget }: Config,
): keyof Config['budget'] | undefined {
  if (!session) return undefined;
  if (session.prompts >= budget.prompts) return 'prompts';
  if (session.tokens > 0 && session.tokens >= budget.tokens) return 'tokens';
  return session.cost > 0 && session.cost >= budget.cost ? 'cost' : undefined;
}

export function acceptsWork({ session }: Floor, config: Config): boolean {
  return session?.state === 'open' && !spentBudget(session, config);
}

/** What a person must do before this role can be prompted, if anything. */
export function roleObstacle(floor: Floor, config: Config, role: string | undefined): Obstacle | undefined {
  if (role === undefined) return { detail: 'lull.ini has no [role.NAME] to do it' };
  if (!config.roles.get(role)?.seats) return { detail: `lull.ini gives the role ${role} no seat` };
  if (config.services.has('esps')) return { detail: "lull's own eSPS is replaced in lull.ini" };
  if (floor.espsOff) return { detail: 'eSPS is off: run "lull esps on"', cause: 'person' };
  const login = floor.pauses.find((pause) => pause.role === role && pause.kind === 'login');
  if (!login) return undefined;
  return { detail: `${role} cannot log in (${login.detail}): put that right, then run "lull esps on"`, cause: 'login' };
}

export function rateLimitEnd(floor: Floor, role: string, nowMs: number): number | undefined {
  const until = floor.pauses.find((pause) => pause.role === role && pause.kind === 'rate-limit')?.until ?? 0;
  return until > nowMs ? until : undefined;
}

export function plan(floor: Floor, config: Config, nowMs: number): Plan {
  const inTurn = new Set(floor.turns.map(({ goal }) => goal));
  const active = new Set(floor.goals.filter(({ state }) => state === 'active').map(({ id }) => id));
  const occupied = new Set(
    [...floor.turns, ...floor.runs.filter(({ state }) => state === 'staging')].map(({ seat }) => seat),
  );
  // A seat whose last goal is parked goes last, so that its name keeps meaning that goal for as long as can be.
  const free = floor.seats
    .filter(({ name, goal }) => !occupied.has(name) && !active.has(goal ?? ''))
    .sort((a, b) => Number(a.parked) - Number(b.parked));

  const takeSeat = (goal: FloorGoal): string | undefined => {
    const own = floor.seats.find((seat) => seat.goal === goal.id && !occupied.has(seat.name));
    if (own && goal.state === 'active') return own.name;
    const index = own && free.includes(own) ? free.indexOf(own) : free.findIndex(({ role }) => role === goal.role);
    return index < 0 ? undefined : free.splice(index, 1)[0]?.name;
  };

  const stepOf = (goal: FloorGoal): Step[] => {
    const next = nextPrompt(goal, config.services.has('broker') ? goal.inbox : goal.expected, nowMs);
    if (!next || inTurn.has(goal.id)) return [];
    const obstacle = roleObstacle(floor, config, goal.role);
    if (obstacle) return [{ goal, kind: 'parked', obstacle }];
    const limitEnd = rateLimitEnd(floor, goal.role, nowMs) ?? 0;
    if (limitEnd > next.at) return [{ goal, kind: 'later', at: limitEnd, why: 'rate-limit' }];
    if (next.at > nowMs)
      return [{ goal, kind: 'later', at: next.at, why: goal.state === 'active' ? 'failure' : 'deadline' }];
    const seat = takeSeat(goal);
    const lacksMail = next.reason === 'mail' && nextPrompt(goal, goal.inbox, nowMs)?.reason !== 'mail';
    return [seat && !lacksMail ? { goal, kind: 'prompt', reason: next.reason, seat } : { goal, kind: 'queued' }];
  };

  const steps = floor.goals.flatMap(stepOf);
  const isUsable = (role: string): boolean => !roleObstacle(floor, config, role) && !rateLimitEnd(floor, role, nowMs);
  return { steps, freeSeats: free.filter(({ role }) => isUsable(role)) };
}
