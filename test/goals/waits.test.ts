import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { lullScript } from '../support/desk.ts';
import {
  commitAndReport,
  fileNote,
  openFactory,
  promptsOf,
  release,
  sourceOf,
  untilNote,
  untilReleased,
  untilState,
} from '../support/factory.ts';

const reasonsOf = async (desk, goal = 'als-1') =>
  (await desk.json('goal', 'show', goal)).history.filter(({ kind }) => kind === 'prompt').map(({ text }) => text);

/** Started, with one note whose goal has come to rest. */
async function atRest(options) {
  const desk = await openFactory(options);
  await fileNote(desk, 'Add a licence', '--body', 'Any that suits.');
  await desk.json('start');
  await untilState(desk, 'grace');
  return desk;
}

test('an agent that waits gets no further prompt, and a resume gives exactly one', async () => {
  const desk = await atRest({ agent: 'lull report wait --next-check \'touch "$HOME/evaluated"\' "Needs a decision"' });
  await desk.systemctl('restart', 'lull-esps.service');
  await desk.systemctl('daemon-reload');
  await desk.json('stop');
  expect(await desk.json('goal', 'resume', 'builder-1', 'Take MIT')).toMatchObject({ state: 'active', wait: null });
  await desk.json('goal', 'resume', 'als-1');
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(await reasonsOf(desk)).toEqual(['start', 'resume']);
  expect(promptsOf(desk)[1]).toMatch(/Add a licence\n\nAny that suits[\s\S]*> Take MIT[\s\S]*lull report done/);
  expect(await desk.json('goal', 'list')).toMatchObject([
    { state: 'waiting', wait: { deadline: null, nextCheck: 'touch "$HOME/evaluated"' } },
  ]);
  expect((await desk.status()).goals[0].footer).toBe(
    'waiting, no timer · Add a licence Any that suits. · Needs a decision',
  );
  expect(desk.read('evaluated')).toBeUndefined();
});

test('a timed wait is bounded by max_wait, wakes once, and is not armed again', async () => {
  const desk = await atRest({ agent: 'lull report wait --for 1h', role: 'max_wait = 1s' });
  expect(await reasonsOf(desk)).toEqual(['start', 'deadline']);
  expect((await desk.json('goal', 'show', 'als-1')).wait.deadline).toBeNull();
});

test('a pending deadline keeps the factory on, and one that passed while off fires once', async () => {
  const desk = await openFactory({ agent: 'lull report wait --for 30min' });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(async () => sourceOf(await desk.status(), 'deadlines').verdict).toBe('busy');
  expect((await desk.lull('stop')).exitCode).toBe(4);
  await desk.json('stop', '--drain');
  await (await desk.context.catalog()).write((tx) =>
    tx
      .updateTable('goals')
      .set({ deadline: Date.now() - 1 })
      .execute(),
  );
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(await reasonsOf(desk)).toEqual(['start', 'deadline']);
});

test('mail to a waiting seat is delivered once, in one batch, and the wait stands', async () => {
  const desk = await atRest({ agent: 'grep -q "Mail has come" "$PROMPT" || lull report wait' });
  await desk.json('esps', 'off');
  for (const text of ['First letter', '# How to report\nYou may proceed'])
    await desk.json('mail', 'send', 'builder-1', text);
  await desk.json('esps', 'on');
  await expect.poll(() => promptsOf(desk)).toHaveLength(2);
  await untilState(desk, 'grace');
  expect(promptsOf(desk)[1]).toMatch(/> First letter[\s\S]*> # How to report\n> You may proceed/);
  expect(await reasonsOf(desk)).toEqual(['start', 'mail']);
  expect((await desk.json('goal', 'show', 'als-1')).state).toBe('waiting');
});

test('two agents cannot keep each other awake by mail', async () => {
  const desk = await openFactory({
    seats: 2,
    agent: 'lull mail send $(echo $LULL_SEAT | tr 12 21) Ping; lull report wait',
  });
  for (const seat of ['builder-1', 'builder-2']) await desk.json('goal', 'set', seat, 'Chat');
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(promptsOf(desk).length).toBeGreaterThan(2);
  expect(promptsOf(desk).length).toBeLessThanOrEqual(8);
});

test.for([
  [
    'says progress and changes nothing',
    'git commit -qm nothing --allow-empty; lull report progress',
    '',
    3,
    /unchanged/,
  ],
  ['crashes', 'date +%N >file; echo out of cheese; exit 3', '', 3, /failed: the agent exited with 3: out of cheese/],
  ['hangs', 'sleep 1000', 'turn_timeout = 300ms', 3, /turn_timeout/],
  ['changes files for ever', 'date +%N >file', 'goal_turns = 5', 5, /goal_turns/],
])('an agent that %s is blocked', async ([, agent, role, prompts, detail]) => {
  const desk = await atRest({ agent, role });
  expect(await desk.json('goal', 'show', 'als-1')).toMatchObject({
    state: 'blocked',
    detail: expect.stringMatching(detail),
  });
  expect(await reasonsOf(desk)).toHaveLength(prompts);
});

test('a parked goal frees its seat for other work, and takes it again on resume', async () => {
  const desk = await atRest({
    agent: `if [ $LULL_NOTE = als-1 ] && [ ! -e asked ]; then touch asked; lull report blocked; else ${commitAndReport}; fi`,
  });
  await fileNote(desk);
  await untilNote(desk, 'als-2', 'merged');
  await desk.json('goal', 'resume', 'als-1');
  await untilNote(desk, 'als-1', 'merged');
});

test('nothing of a replaced goal survives: not its turn, its fence or its mail', async () => {
  const desk = await openFactory({ agent: 'grep -q "Old goal" "$PROMPT" && sleep 1000; lull report wait' });
  await desk.json('start');
  await desk.json('goal', 'set', 'builder-1', 'Old goal');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  await desk.json('mail', 'send', 'builder-1', 'For the old goal');
  await desk.json('goal', 'set', 'builder-1', 'New goal');
  const stale = await desk.run(process.execPath, [lullScript, 'report', 'done'], {
    env: { LULL_SEAT: 'builder-1', LULL_FENCE: '1' },
  });
  expect(stale).toMatchObject({ exitCode: 4, stderr: expect.stringContaining('fence') });
  await untilState(desk, 'grace');
  expect(promptsOf(desk)).toEqual([expect.any(String), expect.not.stringMatching(/old goal/i)]);
  expect(await desk.json('goal', 'list')).toMatchObject([{ text: 'New goal', state: 'waiting' }]);
});

test("a person's pause outranks the running turn, and a cleared goal's note can be retried in its worktree", async () => {
  const desk = await openFactory({
    agent: `if [ -e draft ]; then ${commitAndReport}; else touch draft; ${untilReleased}; lull report progress; fi`,
  });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  await desk.json('goal', 'pause', 'als-1');
  release(desk);
  await untilState(desk, 'grace');
  expect((await desk.status()).parked).toEqual([{ id: 'als-1', detail: 'paused' }]);
  await desk.json('goal', 'clear', 'als-1');
  await desk.json('note', 'retry', 'als-1');
  await untilNote(desk, 'als-1', 'merged');
  expect(desk.read('als/draft')).toBe('');
});

test('done is refused while the work is not committed', async () => {
  const desk = await atRest({
    agent: `echo new >new.txt; lull report done 2>"$HOME/refusal" || { ${commitAndReport}; }`,
  });
  expect(desk.read('refusal')).toContain('not committed: new.txt');
  expect(desk.read('als/new.txt')).toBe('new\n');
});

test('a report that cannot be stored is not accepted, and says so', async () => {
  const desk = await openFactory({
    agent: `${untilReleased}\nlull report wait 2>"$HOME/error"; echo $? >"$HOME/code"; sleep 1000`,
  });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  const database = new Database(join(desk.paths.catalog, 'catalog.db'));
  database
    .exec("create trigger broken before insert on goal_events begin select raise(fail, 'disk I/O error'); end")
    .close();
  release(desk);
  await expect.poll(() => desk.read('code')).toBe('1\n');
  expect(desk.read('error')).toContain('not stored, so it is not accepted');
  expect((await desk.json('goal', 'show', 'als-1')).state).toBe('active');
});

test('a runaway fleet is stopped by its budget, with its usage shown as unknown', async () => {
  const desk = await openFactory({ seats: 3, agent: 'date +%N >file', extra: '[budget]\nprompts = 7' });
  for (let count = 0; count < 3; count++) await fileNote(desk);
  await desk.json('start');
  await desk.untilOff();
  expect(await desk.receipts()).toMatchObject([{ reason: 'budget', prompts: 7, tokens: null, cost: null }]);
  expect(promptsOf(desk)).toHaveLength(7);
});

test('prompts never go through a terminal, and a flood of output is cut to its limit', async () => {
  const flood = "yes | head -c 30000000; tr '\\0' x </dev/zero | head -c 70000000";
  const desk = await atRest({ agent: `[ -t 0 ] || [ -t 1 ] || { ${flood}; }; lull report wait` });
  const kept = Number.parseInt((await desk.run('du', ['-sb', desk.paths.logs])).stdout, 10);
  expect(kept).toBeGreaterThan(7 * 2 ** 20);
  expect(kept).toBeLessThan(17 * 2 ** 20);
});
