import { expect, test } from 'vitest';
import {
  commitAndReport,
  fileNote,
  openFactory,
  promptsOf,
  release,
  untilNote,
  untilReleased,
  untilState,
} from '../support/factory.ts';

const outcomesOf = async (desk) => (await desk.json('usage')).prompts.map(({ outcome }) => outcome);

test.for([
  ['killed', (desk) => desk.systemctl('kill', '--signal=KILL', 'lull-turn-1.service')],
  ['interrupted by a stop', (desk) => desk.json('stop', '--force').then(() => desk.json('start'))],
])("the git locks of a turn that was %s do not wedge the next, and the person's own stay", async ([, end]) => {
  const locks = ['index', 'HEAD', 'refs/heads/lull/als-1'].map((name) => `"$(git rev-parse --git-path ${name}).lock"`);
  const desk = await openFactory({
    agent: `if [ $LULL_FENCE = 1 ]; then touch ${locks.join(' ')} ~/locked; sleep 1000; fi; ${commitAndReport}`,
  });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => desk.read('locked')).toBe('');
  desk.write('als/.git/refs/heads/other.lock', '');
  await end(desk);
  await untilNote(desk, 'als-1', 'merged');
  expect(promptsOf(desk)).toHaveLength(2);
  expect(desk.read('als/.git/refs/heads/other.lock')).toBe('');
});

test('a delivery whose turn vanished is shown as unconfirmed, and is not sent again', async () => {
  const desk = await openFactory({ agent: 'grep -q "Mail has come" "$PROMPT" && sleep 1000; lull report wait' });
  await fileNote(desk);
  await desk.json('start');
  await untilState(desk, 'grace');
  await desk.json('mail', 'send', 'als-1', 'Deploy it');
  await expect.poll(() => promptsOf(desk)).toHaveLength(2);
  await desk.systemctl('kill', '--signal=KILL', 'lull-turn-2.service');
  await untilState(desk, 'grace');
  expect(await desk.json('mail', 'list')).toMatchObject([{ state: 'unconfirmed' }]);
  expect(await outcomesOf(desk)).toEqual(['completed', 'unconfirmed']);
});

test('doubled events make one turn, and a message for a goal that is active still arrives', async () => {
  const desk = await openFactory({ agent: `${untilReleased}; lull report wait` });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  await Promise.all([
    desk.json('start'),
    desk.json('esps', 'on'),
    desk.systemctl('restart', 'lull-esps.service', 'lull-seat-keeper.service'),
    ...['Take MIT', 'Date it'].map((message) => desk.json('goal', 'resume', 'als-1', message)),
  ]);
  release(desk);
  await untilState(desk, 'grace');
  expect(await outcomesOf(desk)).toEqual(['completed', 'completed']);
  for (const message of ['> Take MIT', '> Date it']) expect(promptsOf(desk)[1]).toContain(message);
});

test('an agent cannot resume a goal, so it cannot renew its own wake', async () => {
  const desk = await openFactory({ agent: 'lull report wait; lull goal resume $LULL_GOAL; echo $? >~/code' });
  await fileNote(desk);
  await desk.json('start');
  await untilState(desk, 'grace');
  expect([desk.read('code'), promptsOf(desk).length]).toEqual(['4\n', 1]);
});

test("neither yesterday's mail nor mail still on its way to a replaced goal reaches a prompt", async () => {
  const desk = await openFactory({ agent: 'lull report wait' });
  await desk.json('start');
  await desk.json('mail', 'send', 'builder-1', 'Stale order');
  await desk.json('stop');
  await desk.json('goal', 'set', 'builder-1', 'Old goal');
  await desk.json('start');
  await untilState(desk, 'grace');
  await desk.systemctl('stop', 'lull-broker.service');
  await desk.json('mail', 'send', 'builder-1', 'Stale remark');
  await desk.json('goal', 'set', 'builder-1', 'New goal');
  await desk.systemctl('start', 'lull-broker.service');
  await untilState(desk, 'grace');
  expect(promptsOf(desk)).toEqual(Array(2).fill(expect.not.stringContaining('Stale')));
});
