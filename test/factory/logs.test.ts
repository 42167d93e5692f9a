import { expect, test } from 'vitest';
import { fileNote, openFactory, release, untilNote, untilReleased } from '../support/factory.ts';

test("a note's log has its turns and gates in order, and a gate shows while it runs", async () => {
  const desk = await openFactory({
    agent:
      'echo "work $LULL_FENCE"; touch "file-$LULL_FENCE"; git add -A; git commit -qm Work; lull report done >/dev/null',
    gate: `echo "gating" file-*; ${untilReleased}; [ ! -e file-1 ] || [ -e file-2 ]`,
  });
  await fileNote(desk);
  const shown = desk.followLogs('als-1');
  await desk.json('start');
  await expect.poll(shown).toMatch(/^gate \S+: gating file-1$/m);
  release(desk);
  await untilNote(desk, 'als-1', 'merged');
  expect((await desk.json('logs', 'als-1')).map(({ text }) => text)).toEqual([
    'work 1',
    'gating file-1',
    'work 2',
    'gating file-1 file-2',
  ]);
});
