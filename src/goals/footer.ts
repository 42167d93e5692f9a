import { oneLine } from '../base/text.ts';
import { formatDuration } from '../base/time.ts';
import type { Goal } from './machine.ts';

/** A goal on one line: `waiting, wakes in 4 min · Add a licence · asks which one` */
export function footerOf(
  goal: Pick<Goal, 'state' | 'deadline' | 'detail' | 'turns'> & { text: string },
  nowMs: number,
): string {
  const wake = goal.deadline === null ? 'no timer' : `wakes in ${formatDuration(goal.deadline - nowMs)}`;
  const states: Partial<Record<Goal['state'], string>> = {
    waiting: `waiting, ${wake}`,
    active: `active, turn ${goal.turns}`,
  };
  return [states[goal.state] ?? goal.state, oneLine(goal.text, 50), oneLine(goal.detail ?? '', 50)]
    .filter(Boolean)
    .join(' · ');
}
