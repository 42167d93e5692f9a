// What the provider sees of a factory, counted by the fake model behind a real CLI.
import { expect, test } from 'vitest';
import { sourceOf, untilNote, untilState } from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';
import { answerTokens, refusal, steps } from './fake-model.ts';
import { apiKey, ledgerOf, openAgent } from './real-agents.ts';

const promptsSeen = (model) => model.requests.filter(({ results }) => results.length === 0).length;
const outcomesOf = async (desk) => (await ledgerOf(desk)).map(({ reason, outcome }) => `${reason} ${outcome}`);

test('an untimed wait costs 0 requests over 10 restarts and a stop and start; a resume and a timed wait cost 1 prompt each', async () => {
  const { desk, model } = await openAgent('claude', steps('lull report wait "Needs a decision"'));
  await desk.json('start');
  await untilState(desk, 'grace');
  model.requests.length = 0;
  const services = ['esps', 'broker', 'dispatcher', 'seat-keeper', 'refinery'].map((name) => `lull-${name}.service`);
  for (let count = 0; count < 10; count++) {
    await desk.systemctl('reset-failed');
    const units = count % 5 === 0 ? services : ['lull-esps.service'];
    expect((await desk.systemctl('restart', ...units)).exitCode).toBe(0);
  }
  await desk.systemctl('daemon-reload');
  await desk.json('stop');
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(model.requests).toHaveLength(0);

  model.answer = steps('lull report wait --for 1s');
  await desk.json('goal', 'resume', 'als-1');
  await untilState(desk, 'grace');
  expect(await outcomesOf(desk)).toEqual(['start completed', 'resume completed', 'deadline completed']);
  expect(promptsSeen(model)).toBe(2);
});

test('a rate limit is a wait until its reset, and does not spend the wake', async () => {
  const message = 'Rate limit reached. Please try again in 3s.';
  const limit = refusal(429, { type: 'rate_limit_error', message }, { 'x-should-retry': 'false' });
  const { desk, model } = await openAgent('claude', (request) =>
    model.requests.length === 3 ? limit : steps('lull report wait --for 100ms')(request),
  );
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(await outcomesOf(desk)).toEqual(['start completed', 'deadline rate-limit', 'deadline completed']);
  expect(model.requests[3].at - model.requests[2].at).toBeGreaterThanOrEqual(3000);
});

test('a rate limit that names no reset pauses the role for longer each time', async () => {
  const limit = refusal(429, { type: 'rate_limit_error', message: 'Slow down' }, { 'retry-after': '1200' });
  const { desk } = await openAgent('claude', () => limit);
  const catalog = await desk.context.catalog();
  await desk.json('start');
  for (const pauseMs of [60_000, 120_000]) {
    await expect.poll(async () => sourceOf(await desk.status(), 'deadlines').verdict).toBe('busy');
    const { until } = await catalog.read((tx) => tx.selectFrom('role_pauses').selectAll().executeTakeFirst());
    const { at, durationMs } = (await ledgerOf(desk)).at(-1);
    expect((until - Date.parse(at) - durationMs) / pauseMs).toBeCloseTo(1, 0);
    await catalog.write((tx) => tx.deleteFrom('role_pauses').execute());
  }
});

test.for([
  ['tokens', `tokens = ${3 * answerTokens}`],
  ['cost', 'cost = 0.003'],
])('once the budget of %s is spent, no turn starts and the factory stops', async ([, budget]) => {
  const { desk, model } = await openAgent('claude', steps('lull report progress'), { extra: `[budget]\n${budget}` });
  await desk.json('start');
  await desk.untilOff();
  expect(await desk.receipts()).toMatchObject([{ reason: 'budget', prompts: 2, tokens: 4 * answerTokens }]);
  expect(promptsSeen(model)).toBe(2);
});

test('a turn shows in the log as it runs, with its key in no unit, and a forced stop keeps its usage', async () => {
  const answer = ({ results }) => (results.length === 0 ? { run: 'git status' } : new Promise(() => {}));
  const { desk, model } = await openAgent('claude', answer);
  const shown = desk.followLogs('builder-1');
  await desk.json('start');
  await expect.poll(() => model.requests.length + Number(shown().includes('On branch lull/als-1'))).toBe(3);
  const { stdout: properties } = await desk.systemctl('show', 'lull-*');
  const commands = desk.factoryProcesses().map(({ command }) => command);
  expect([properties, ...commands].join()).not.toContain(apiKey);
  expect(commands.join()).not.toMatch(/dangerously|bypass/i);
  await desk.json('stop', '--force');
  expect(await ledgerOf(desk)).toMatchObject([{ outcome: 'interrupted', tokens: answerTokens }]);
});

test('a turn whose provider never answers ends at its time limit, with its usage unknown', async () => {
  const { desk } = await openAgent('claude', () => new Promise(() => {}), {
    role: 'turn_timeout = 2s\ngoal_turns = 1',
  });
  await desk.json('start');
  await untilState(desk, 'grace');
  expect(await ledgerOf(desk)).toMatchObject([{ outcome: 'timeout', tokens: null }]);
});

test('a conversation that the CLI has lost is begun anew, at no cost to the goal', async () => {
  const { desk, model } = await openAgent('claude', steps('lull report wait'));
  await desk.json('start');
  await untilState(desk, 'grace');
  await desk.run('rm', ['-r', `${desk.home}/.claude/projects`]);
  await desk.json('goal', 'resume', 'als-1', 'Take MIT');
  await untilState(desk, 'grace');
  expect(await outcomesOf(desk)).toEqual(['start completed', 'resume unsent', 'resume completed']);
  expect(model.requests.at(-1).prompts).toEqual([expect.stringContaining('> Take MIT')]);
});

test("a role's allowed commands and its instructions reach Claude Code, and other commands are refused", async () => {
  const work = steps('sh check.sh || echo "no licence"', 'sh setup.sh', 'lull report wait');
  const { desk, model } = await openAgent('claude', work, { role: 'allow = sh check.sh\ninstructions = ~/rules.md' });
  desk.write('rules.md', '\ufeffWrite short commits.\r\n');
  await desk.json('start');
  await untilState(desk, 'grace');
  const { prompt, results } = model.requests.at(-1);
  expect(prompt).toContain('# You are builder-1\n\nWrite short commits.\n\n# Goal');
  expect(results).toEqual(['no licence', 'approval', 'Accepted'].map((words) => expect.stringContaining(words)));
});

test('a CLI that is not installed parks its role, and the person is told', async () => {
  const { desk } = await openAgent('codex', steps(), { role: 'command = ~/no-such-codex' });
  await desk.json('start');
  await expect
    .poll(async () => (await desk.lull('logs', 'idle-watch')).stdout)
    .toMatch(/lull needs you: als-1 .*codex cannot be run.*Install it/);
  expect(await ledgerOf(desk)).toHaveLength(1);
});

test("Codex's sandbox lets a report reach a PostgreSQL catalog", async () => {
  const { url } = await startPostgres();
  const work = steps('echo MIT > LICENCE && git add -A && git commit -m Licence && lull report done');
  const { desk } = await openAgent('codex', work, { extra: `[catalog]\nurl = ${url}` });
  await desk.json('start');
  await untilNote(desk, 'als-1', 'merged');
  const { total, timeline } = await desk.json('usage');
  expect(total).toMatchObject({ prompts: 1, tokens: 2 * answerTokens });
  expect(timeline.seats[0].steps).toContain('working');
});
