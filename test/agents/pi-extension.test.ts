// The extension in a real pi, driven over pi's RPC mode. No manager runs: the factory is off throughout.
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { extensionFindings, extensionPath } from '../../src/pi/copies.ts';
import { reportTool } from '../../src/pi/protocol.ts';
import { openDesk } from '../support/desk.ts';
import { answerTokens, refusal, steps } from './fake-model.ts';
import { ledgerOf, openModel, setUp } from './real-agents.ts';

const reports = (input) => ({ tool: reportTool, input });
const outcomesOf = async (desk) => (await ledgerOf(desk)).map(({ reason, outcome }) => `${reason} ${outcome}`);
const never = () => new Promise(() => {});

async function openPi(answer, config = '') {
  const model = await openModel(answer);
  const desk = await openDesk({ manager: false, config });
  const cwd = await desk.repository();
  const env = { ...setUp.pi(desk, model.url).env, ...model.fence };
  expect((await desk.run('pi', ['install', (await desk.json('pi', 'path')).path], { env })).exitCode).toBe(0);

  const start = () => {
    const child = desk.run('pi', ['--mode', 'rpc', '--model', 'fake/fake', '--continue'], { cwd, env });
    const events = [];
    createInterface(child.stdout).on('line', (line) => events.push(JSON.parse(line)));
    const send = async (command) => {
      const id = crypto.randomUUID();
      child.stdin.write(`${JSON.stringify({ id, ...command })}\n`);
      await expect.poll(() => events.some((event) => event.id === id)).toBe(true);
    };
    const end = (signal) => {
      child.kill(signal);
      return child;
    };
    onTestFinished(async () => void (await end('SIGKILL')));
    return {
      send,
      end,
      type: (message) => send({ type: 'prompt', message }),
      told: () => events.findLast(({ method }) => method === 'notify')?.message,
      untilFooter: (pattern) =>
        expect.poll(() => events.findLast(({ method }) => method === 'setStatus')?.statusText ?? '').toMatch(pattern),
    };
  };
  return { desk, model, start, untilLedger: (rows) => expect.poll(() => outcomesOf(desk)).toEqual(rows) };
}

test('a timed wait wakes once, loading pi on the waiting goal costs 0 requests, and a resume costs 1 prompt', async () => {
  const { desk, model, start, untilLedger } = await openPi(
    steps(reports({ kind: 'wait', for: '500ms', message: 'CI runs' })),
  );
  const first = start();
  await first.type('/goal clear the backlog');
  await untilLedger(['start completed', 'deadline completed']);
  await first.untilFooter('goal: waiting, no timer · clear the backlog · CI runs');
  await first.end('SIGTERM');
  expect(model.requests).toHaveLength(4);

  const second = start();
  await second.untilFooter('waiting, no timer');
  await second.type('/goal show');
  expect(second.told()).toMatch(/clear the backlog[\s\S]*report wait +CI runs/);
  expect(model.requests).toHaveLength(4);

  model.answer = steps(reports({ kind: 'done' }));
  await second.type('/goal resume CI is green');
  await untilLedger(['start completed', 'deadline completed', 'resume completed']);
  expect(model.requests).toHaveLength(6);
  expect(model.requests[4].prompt).toMatch(/clear the backlog[\s\S]*> CI is green[\s\S]*lull_goal_report/);
  expect(await desk.json('goal', 'list')).toMatchObject([{ state: 'done' }]);
  expect((await desk.json('usage')).bySeat).toMatchObject([{ seat: 'pi', prompts: 3, tokens: 6 * answerTokens }]);
});

test("a goal is blocked by its cap on turns or by changing nothing, and the person's own prompts are not lull's", async () => {
  const { model, start, untilLedger } = await openPi(
    steps('date +%N > file'),
    '[role.helper]\nadapter = pi\ngoal_turns = 4',
  );
  const pi = start();
  await pi.type('/goal set Count');
  await pi.untilFooter(/^goal: blocked · Count · it has had its 4 turns/);
  model.answer = steps();
  await pi.type('What happened?');
  await expect.poll(() => model.requests).toHaveLength(9);
  await pi.type('/goal Talk');
  await pi.untilFooter(/^goal: blocked · Talk · 3 turns in a row left/);
  await untilLedger([4, 3].flatMap((turns) => ['start completed', ...Array(turns - 1).fill('continue completed')]));
  await pi.type('/goal clear');
  await pi.untilFooter(/^$/);
  await pi.type('/goal pause');
  expect(pi.told()).toContain('no open goal');
  expect(model.requests).toHaveLength(12);
});

test("a new goal ends the old one's turn, and Escape or a lost pi pauses the goal with nothing sent again", async () => {
  const { model, start, untilLedger } = await openPi(never);
  const first = start();
  await first.type('/goal Old goal');
  await expect.poll(() => model.requests).toHaveLength(1);
  await first.type('/goal New goal');
  await expect.poll(() => model.requests).toHaveLength(2);
  expect(model.requests[1].prompt).toContain('New goal');
  await first.send({ type: 'abort' });
  await first.untilFooter('paused · New goal');
  await first.type('/goal resume');
  await expect.poll(() => model.requests).toHaveLength(3);
  await first.end('SIGKILL');
  await start().untilFooter('paused · New goal');
  await untilLedger(['start interrupted', 'start interrupted', 'resume unconfirmed']);
  expect(model.requests).toHaveLength(3);
});

test("pi's own retry of a failed request stays in the same turn", async () => {
  const busy = refusal(529, { type: 'overloaded_error', message: 'Overloaded' }, { 'x-should-retry': 'false' });
  const { model, start, untilLedger } = await openPi((request) =>
    model.requests.length === 1
      ? busy
      : steps(reports({ kind: 'wait', for: 'ages' }), reports({ kind: 'wait' }))(request),
  );
  await start().type('/goal Wait');
  await untilLedger(['start completed']);
  expect(model.requests.at(-1).results).toEqual([
    expect.stringContaining('refused'),
    expect.stringContaining('Accepted'),
  ]);
});

test("a second copy is named, whether a link, a folder or a path in pi's settings", async () => {
  const desk = await openDesk({ manager: false, config: '' });
  const folder = join(desk.home, '.pi/agent/extensions');
  const settings = (paths) => desk.write('.pi/agent/settings.json', JSON.stringify({ extensions: paths }));
  settings([extensionPath]);
  expect(await extensionFindings(desk.context)).toEqual([]);

  const [copy, link, nested] = [join(desk.home, 'old/goal.js'), join(folder, 'link.js'), join(folder, 'goals')];
  mkdirSync(nested, { recursive: true });
  for (const path of [copy, join(nested, 'index.js')]) cpSync(extensionPath, path);
  symlinkSync(copy, link);
  settings([extensionPath, '~/old/goal.js']);
  const { stdout } = await desk.lull('doctor');
  for (const path of [copy, link, nested]) expect(stdout).toContain(path);
});
