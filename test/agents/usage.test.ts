import { expect, test } from 'vitest';
import { lullScript, openDesk } from '../support/desk.ts';
import { fileNote, openFactory } from '../support/factory.ts';

const hourMs = 3_600_000;

async function deskWithLedger(turns, config = '') {
  const desk = await openDesk({ manager: false, config });
  const catalog = await desk.context.catalog();
  const usual = { desk: catalog.desk, seat: 'builder-1', goal: 'goal:1', reason: 'start', state: 'ended' };
  const rows = turns.map((turn) => ({ ...usual, outcome: 'completed', ended_at: turn.started_at + 1000, ...turn }));
  await catalog.write((tx) => tx.insertInto('turns').values(rows).execute());
  return desk;
}

test('usage lists each prompt with its reason, and shows what an agent does not report as unknown', async () => {
  const desk = await openFactory({ grace: '1s', agent: 'lull report wait --for 100ms' });
  expect((await desk.lull('usage', '--all')).stdout).toBe('No prompt yet.');
  await fileNote(desk);
  await desk.json('start');
  await desk.untilOff();
  const usage = await desk.json('usage');
  const prompt = { seat: 'builder-1', note: 'als-1', tool: 'als', outcome: 'completed', tokens: null, cost: null };
  expect(usage.prompts).toMatchObject(['start', 'deadline'].map((reason) => ({ ...prompt, reason })));
  expect(usage.byTool).toMatchObject([{ tool: 'als', prompts: 2, tokens: null, cost: null, unmeteredTurns: 2 }]);
  expect(usage.timeline.seats[0].steps).toEqual(expect.arrayContaining(['working', 'waiting']));
  const { stdout } = await desk.lull('usage');
  expect(stdout).toMatch(/2 prompts · tokens unknown · cost unknown[\s\S]*als-1 +deadline[\s\S]*builder-1 +[█░·]{60}/);
});

test('the timeline tells working from waiting and off', async () => {
  const began = Date.now() - 100 * hourMs;
  const desk = await deskWithLedger([{ started_at: began + 10.5 * hourMs, ended_at: began + 19.5 * hourMs }]);
  const catalog = await desk.context.catalog();
  const session = {
    id: 'one',
    desk: catalog.desk,
    state: 'closed',
    started_at: began,
    active_at: 0,
    active_monotonic: 0,
  };
  const stop = { desk: catalog.desk, session: 'one', kind: 'stop', at: began + 49.9 * hourMs, body: '{}' };
  await catalog.write(async (tx) => {
    await tx.insertInto('sessions').values(session).execute();
    await tx.insertInto('audit').values(stop).execute();
  });
  expect((await desk.lull('usage')).stdout).toMatch(/\nbuilder-1 +░{10}█{10}░{30}·{10}\n/);
});

test('totals go by seat, tool and local day, also across a change of the clocks', async () => {
  const at = (time) => Date.parse(time);
  const desk = await deskWithLedger([
    { started_at: at('2024-10-26T23:59+02:00'), seat: 'builder-10', tool: 'als', tokens: 100, cost: 0.25 },
    { started_at: at('2024-10-27T00:00+02:00'), seat: 'builder-2', tool: 'als', tokens: 20, cache_read_tokens: 7 },
    { started_at: at('2024-10-27T23:30+01:00'), seat: 'builder-2' },
    { started_at: at('2024-10-29T00:10+01:00'), tool: 'web', outcome: 'rate-limit', tokens: 0, cost: 0 },
    { started_at: at('2024-10-29T00:20+01:00'), tool: 'web' },
  ]);
  const { stdout } = await desk.run(process.execPath, [lullScript, 'usage', '--all', '-n', '2', '--json'], {
    env: { TZ: 'Europe/Berlin' },
  });
  expect(JSON.parse(stdout)).toMatchObject({
    prompts: [{ id: 4 }, { id: 5 }],
    total: { prompts: 5, tokens: 120, cacheReadTokens: 7, cost: 0.25, unmeteredTurns: 2 },
    bySeat: [
      { seat: 'builder-1', tokens: null, cost: null },
      { seat: 'builder-2', tokens: 20, cost: null, unmeteredTurns: 1 },
      { seat: 'builder-10', tokens: 100, cost: 0.25 },
    ],
    byTool: [{ tool: null }, { tool: 'als', prompts: 2, tokens: 120 }, { tool: 'web' }],
    byDay: [
      { day: '2024-10-26', prompts: 1 },
      { day: '2024-10-27', prompts: 2 },
      { day: '2024-10-29', prompts: 2 },
    ],
  });
  expect((await desk.lull('usage')).stdout).toMatch(/^No prompt since .* add --all/);
  expect((await desk.lull('usage', '--since', 'Tuesday')).exitCode).toBe(2);
});
