// Goals and waits as one pure state machine. The factory and the pi extension both run it.

export type GoalState = 'active' | 'waiting' | 'paused' | 'blocked' | 'done' | 'cleared';

/** Why a prompt is sent. The ledger records it. */
export type PromptReason = 'start' | 'continue' | 'resume' | 'rework' | 'deadline' | 'mail';

export type TurnOutcome =
  | 'completed'
  /** The agent exited with an error, or went past a limit of its turn. */
  | 'failed'
  | 'timeout'
  | 'token-limit'
  /** A stop ended it. */
  | 'interrupted'
  /** Its unit vanished, so the prompt may or may not have arrived. */
  | 'unconfirmed'
  /** The model did not take the prompt: the turn does not count. */
  | 'rate-limit'
  | 'login'
  | 'unsent';

export interface Goal {
  state: GoalState;
  /** The reason for an active goal's next prompt, if it is not just to continue. */
  due: PromptReason | null;
  /** Text for that prompt: a person's message, or the refinery's evidence. */
  message: string | null;
  /** The agent's last report, or why lull blocked the goal. */
  detail: string | null;
  deadline: number | null;
  next_check: string | null;
  /** The one timed wake since the goal was set or resumed has been used. */
  wake_spent: 0 | 1;
  /** Turns since the goal was set or resumed. */
  turns: number;
  /** Turns in a row that left the worktree unchanged. */
  strikes: number;
  /** Turns in a row that failed. */
  failures: number;
  /** Wakes by other agents' mail since a person last resumed it or wrote to it. */
  mail_wakes: number;
  /** No prompt before this time: the pause after a failed turn. */
  not_before: number | null;
}

export type Report =
  | { kind: 'progress' | 'done' | 'blocked'; message?: string }
  | { kind: 'wait'; message?: string; forMs?: number; nextCheck?: string };

/** Unread mail for a goal: none, only from agents, or some from a person. */
export type Inbox = 'none' | 'agents' | 'person';

export type GoalEvent =
  | { type: 'prompt'; reason: PromptReason; inbox: Inbox }
  | { type: 'report'; report: Report }
  | { type: 'settle'; reason: PromptReason; outcome: TurnOutcome; reported: boolean; changed: boolean; detail?: string }
  | { type: 'resume'; message?: string }
  | { type: 'rework'; message: string }
  | { type: 'pause' | 'clear' };

export interface GoalLimits {
  goalTurns: number;
  maxWaitMs: number;
}

export const maxStrikes = 3;
const maxFailures = 3;
export const maxMailWakes = 3;
const failurePauseMs = 1000;
const noWait = { deadline: null, next_check: null } as const;

export const newGoal: Goal = {
  state: 'active',
  due: 'start',
  message: null,
  detail: null,
  ...noWait,
  wake_spent: 0,
  turns: 0,
  strikes: 0,
  failures: 0,
  mail_wakes: 0,
  not_before: null,
};

export const openStates: readonly GoalState[] = ['active', 'waiting', 'paused', 'blocked'];

export function isOpen({ state }: Pick<Goal, 'state'>): boolean {
  return openStates.includes(state);
}

/** Whether the model never got the prompt of a turn that ended this way. */
export function wasNotTaken(outcome: TurnOutcome): boolean {
  return outcome === 'rate-limit' || outcome === 'login' || outcome === 'unsent';
}

/** The next prompt that the goal calls for, and from when; undefined if only a person or mail can cause one. */
export function nextPrompt(
  goal: Pick<Goal, 'state' | 'due' | 'deadline' | 'mail_wakes' | 'not_before'>,
  inbox: Inbox,
  nowMs: number,
): { reason: PromptReason; at: number } | undefined {
  if (goal.state === 'active') {
    // A clock that was set back must not stretch the pause.
    const paused = goal.not_before !== null && goal.not_before - nowMs <= maxFailures * failurePauseMs;
    return { reason: goal.due ?? 'continue', at: paused ? (goal.not_before ?? 0) : 0 };
  }
  if (goal.state !== 'waiting') return undefined;
  if (goal.deadline !== null && goal.deadline <= nowMs) return { reason: 'deadline', at: goal.deadline };
  if (inbox === 'person' || (inbox === 'agents' && goal.mail_wakes < maxMailWakes)) return { reason: 'mail', at: 0 };
  return goal.deadline === null ? undefined : { reason: 'deadline', at: goal.deadline };
}

function prompted(goal: Goal, reason: PromptReason, inbox: Inbox): Goal {
  const mailWakes = inbox === 'person' ? 0 : goal.mail_wakes + (reason === 'mail' ? 1 : 0);
  const woken = reason === 'deadline' ? ({ deadline: null, wake_spent: 1 } as const) : {};
  return { ...goal, ...woken, due: null, not_before: null, turns: goal.turns + 1, mail_wakes: mailWakes };
}

function reported(goal: Goal, report: Report, limits: GoalLimits, nowMs: number): Goal {
  const detail = report.message || null;
  if (report.kind === 'done') return { ...goal, ...noWait, state: 'done', due: null, detail };
  // A person's pause or resume during the turn outranks the agent's word.
  if (goal.state === 'paused' || goal.due === 'resume') return { ...goal, detail };
  if (report.kind !== 'wait') {
    return { ...goal, ...noWait, state: report.kind === 'progress' ? 'active' : 'blocked', detail };
  }
  const asked = goal.wake_spent || report.forMs === undefined ? null : nowMs + Math.min(report.forMs, limits.maxWaitMs);
  // Waiting again cannot push a pending deadline back.
  const deadline = asked === null ? null : Math.min(asked, goal.deadline ?? asked);
  return { ...goal, state: 'waiting', detail, deadline, next_check: report.nextCheck || null };
}

type Settle = Extract<GoalEvent, { type: 'settle' }>;

/** Gives back what the prompt cost the goal. */
function refunded(goal: Goal, { reason, reported }: Settle, nowMs: number): Goal {
  const back = { ...goal, turns: Math.max(0, goal.turns - 1) };
  if (reported || goal.due !== null) return back;
  if (goal.state === 'active') return { ...back, due: reason };
  if (goal.state !== 'waiting') return back;
  if (reason === 'deadline') return { ...back, deadline: nowMs, wake_spent: 0 };
  return { ...back, mail_wakes: Math.max(0, goal.mail_wakes - 1) };
}

function blockedBy(goal: Goal, limits: GoalLimits, lastError: string | undefined): string | undefined {
  if (goal.failures >= maxFailures) return `${maxFailures} turns in a row failed${lastError ? `: ${lastError}` : ''}`;
  if (goal.strikes >= maxStrikes) return `${maxStrikes} turns in a row left the worktree unchanged`;
  return goal.turns >= limits.goalTurns ? `it has had its ${limits.goalTurns} turns (goal_turns)` : undefined;
}

function settled(goal: Goal, event: Settle, limits: GoalLimits, nowMs: number): Goal {
  if (wasNotTaken(event.outcome)) return refunded(goal, event, nowMs);
  if (goal.due === 'resume') return goal;
  const interrupted = event.outcome === 'interrupted';
  const failed = !interrupted && event.outcome !== 'completed';
  // After its deadline, an agent that works on has ended its wait. After mail, only its report does.
  const wentOn = goal.state === 'waiting' && event.reason === 'deadline' && !event.reported;
  let next: Goal = { ...goal, message: interrupted ? goal.message : null };
  if (wentOn && (event.changed || interrupted)) next = { ...next, ...noWait, state: 'active' };
  const spent = next.state === 'active' && !interrupted ? 1 : 0;
  next.strikes = event.changed ? 0 : next.strikes + spent;
  next.failures = failed || interrupted ? next.failures + spent : 0;
  if (next.state !== 'active' && !(next.state === 'waiting' && next.turns >= limits.goalTurns)) return next;
  const detail = blockedBy(next, limits, event.detail);
  if (detail) return { ...next, ...noWait, state: 'blocked', detail };
  return failed ? { ...next, not_before: nowMs + next.failures * failurePauseMs } : next;
}

/** An active goal is prompted anyway, but a message for it must still arrive. */
function resumed(goal: Goal, message: string | undefined): Goal {
  if (goal.state === 'active' && !message) return goal;
  const unsent = goal.due !== null && goal.message;
  return { ...newGoal, due: 'resume', message: [unsent, message].filter(Boolean).join('\n\n') || null };
}

/** The goal after an event. An event that does not apply returns the same object. */
export function advance(goal: Goal, event: GoalEvent, limits: GoalLimits, nowMs: number): Goal {
  if (event.type === 'rework') {
    if (goal.state !== 'done') return goal;
    return { ...goal, state: 'active', due: 'rework', message: event.message, strikes: 0, failures: 0 };
  }
  if (!isOpen(goal)) return goal;
  switch (event.type) {
    case 'prompt':
      return prompted(goal, event.reason, event.inbox);
    case 'report':
      return reported(goal, event.report, limits, nowMs);
    case 'settle':
      return settled(goal, event, limits, nowMs);
    case 'resume':
      return resumed(goal, event.message);
    case 'pause':
      return goal.state === 'paused' ? goal : { ...goal, ...noWait, state: 'paused', due: null };
    case 'clear':
      return { ...goal, ...noWait, state: 'cleared', due: null, message: null };
  }
}
