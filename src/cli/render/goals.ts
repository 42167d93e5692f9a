import { oneLine, printable } from '../../base/text.ts';
import type { GoalDetails, GoalView } from '../../goals/view.ts';
import { lines, localTime, paint, table } from '../format.ts';

export function stateOf({ state, cleared, wait }: GoalView): string {
  if (wait) return wait.deadline ? `waiting until ${localTime(wait.deadline)}` : 'waiting, no timer';
  return cleared ? 'cleared' : state;
}

export function renderGoals(goals: GoalView[]): string {
  return (
    table(
      goals.map((goal) => [goal.id, goal.seat, goal.note ?? '', stateOf(goal), printable(oneLine(goal.text, 70))]),
    ) || 'No goals.'
  );
}

export function renderGoalDetails(goal: GoalDetails): string {
  return lines(
    [paint('bold', goal.id), goal.seat, goal.note, stateOf(goal), goal.worktree].filter(Boolean).join(' · '),
    `\n${goal.text}`,
    goal.wait?.nextCheck && `\nNext check: ${goal.wait.nextCheck}`,
    `\n${table(
      goal.history.map(({ at, kind, text }) => [localTime(at), kind, text]),
      '  ',
    )}`,
  );
}
