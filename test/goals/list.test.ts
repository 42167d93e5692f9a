import { expect, test } from 'vitest';
import { newGoal } from '../../src/goals/machine.ts';
import { openDesk } from '../support/desk.ts';

test('the list has every open goal and the last that are done, and with --all each goal once', async () => {
  const desk = await openDesk({ manager: false, config: '' });
  expect(await desk.json('goal', 'list', '--all')).toEqual([]);
  const catalog = await desk.context.catalog();
  const place = {
    desk: catalog.desk,
    seat: 'builder-1',
    role: 'builder',
    worktree: '',
    text: 'Ring \x07',
    updated_at: 0,
  };
  const states = { 0: 'waiting', 1099: 'cleared' };
  const goals = Array.from({ length: 1100 }, (_, index) => ({
    ...newGoal,
    ...place,
    id: `goal:${index}`,
    state: states[index] ?? 'done',
    created_at: Math.floor(index / 3),
  }));
  await catalog.write((tx) => tx.insertInto('goals').values(goals).execute());
  const idsOf = (list) => list.map(({ id }) => id).sort();
  expect(idsOf(await desk.json('goal', 'list'))).toEqual(idsOf([goals[0], ...goals.slice(999, 1099)]));
  expect(idsOf(await desk.json('goal', 'list', '--all'))).toEqual(idsOf(goals));
  expect((await desk.lull('goal', 'list')).stdout).toMatch(/^goal:0 .* Ring \\u0007\n/);
});
