import { existsSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { start as startFactory } from '../../src/session/start.ts';
import { adoptedConfig, eventsOf, storedReceipts, untilUnitsGone } from '../support/adopted.ts';
import { openDesk } from '../support/desk.ts';

const isWaiting = (desk) => desk.factoryProcesses().some(({ command }) => command.startsWith('sleep 0.0'));

/** A `lull start` that has queued the units, and waits for a locked catalog until `unlock`. */
async function stalledStart() {
  const desk = await openDesk({ config: adoptedConfig() });
  await desk.json('note', 'list');
  const database = new Database(join(desk.paths.catalog, 'catalog.db'));
  onTestFinished(() => database.close());
  database.exec('begin immediate');
  const start = desk.lull('start');
  await expect.poll(() => isWaiting(desk) && existsSync(join(desk.paths.state, 'session.json'))).toBe(true);
  return { desk, start, unlock: () => database.close() };
}

async function expectCleanStart(desk) {
  expect(await desk.json('start')).toMatchObject({ already: false });
  await expect.poll(() => eventsOf(desk, 'start')).toHaveLength(5);
}

test('no service runs before its session is stored, even if the bus dies meanwhile', async () => {
  const { desk, start, unlock } = await stalledStart();
  await desk.systemctl('kill', '--signal=KILL', 'dbus.service');
  await desk.systemctl('daemon-reload');
  expect(eventsOf(desk, 'start')).toEqual([]);
  unlock();
  expect((await start).exitCode).toBe(0);
  await expect.poll(() => eventsOf(desk, 'start')).toHaveLength(5);
  expect((await desk.json('audit')).map(({ kind }) => kind)).toEqual(['start']);
});

test.for(['SIGINT', 'SIGKILL'])('a start that gets %s before its session is stored starts nothing', async (signal) => {
  const { desk, start, unlock } = await stalledStart();
  start.kill(signal);
  await start;
  unlock();
  await expect.poll(() => desk.factoryProcesses()).toEqual([]);
  expect(await desk.status()).toMatchObject({ state: 'off', receiptOwed: null });
  expect([eventsOf(desk, 'start'), await desk.json('audit')]).toEqual([[], []]);
  expect((await desk.systemctl('start', 'lull.target')).exitCode).toBe(0);
  expect((await desk.status()).state).toBe('grace');
});

test('a stop that overtakes a start wins, and the session gets its one receipt', async () => {
  const { desk, start, unlock } = await stalledStart();
  await desk.systemctl('stop', 'lull.target');
  await expect.poll(() => isWaiting(desk)).toBe(false);
  unlock();
  expect(await start).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('a stop came first') });
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'forced' }]);
  expect(eventsOf(desk, 'start')).toEqual([]);
  await expectCleanStart(desk);
});

test.for([
  ['a typo', '[idel]\n', 2, 'Did you mean [idle]?'],
  ['a missing repository', '[tool.als]\npath = ~/gone\ngate = true\n', 2, 'git repository'],
  ['a catalog that is down', '[catalog]\nurl = postgres:///lull?host=HOME\n', 1, 'Cannot use the catalog'],
])('a start with %s says why, and leaves no unit behind', async ([, extra, exitCode, message]) => {
  const desk = await openDesk({ config: adoptedConfig() });
  desk.configure(adoptedConfig({ extra: extra.replace('HOME', desk.home) }));
  expect(await desk.lull('start')).toMatchObject({ exitCode, stderr: expect.stringContaining(message) });
  await untilUnitsGone(desk);
  expect((await desk.systemctl('list-units', '--no-legend', '--state=failed', 'lull*')).stdout).toBe('');
  expect(eventsOf(desk, 'start')).toEqual([]);
  desk.configure(adoptedConfig());
  await expectCleanStart(desk);
  await desk.reboot();
  expect(await desk.status()).toMatchObject({ last: { reason: 'crash' } });
});

test("one program's own starts, on one connection, open one session too", async () => {
  const desk = await openDesk({ config: adoptedConfig() });
  const starts = await Promise.all([1, 2, 3].map(() => startFactory(desk.context)));
  expect(starts.map(({ already }) => already).toSorted()).toEqual([false, true, true]);
  expect((await desk.json('audit')).map(({ kind }) => kind)).toEqual(['start']);
});

test('a command gives the same answer with and without its parser', async () => {
  const desk = await openDesk({ config: adoptedConfig() });
  const parsed = await desk.lull('status', '--json', '--');
  expect(parsed).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('"state":"off"') });
  for (const words of [
    ['status', '--json'],
    ['--json', 'status'],
  ])
    expect(await desk.lull(...words)).toMatchObject({ exitCode: 3, stdout: parsed.stdout });
  for (const words of [['start', 'now'], ['start', '--force'], ['plain-start'], ['launch', '--'], ['launch']])
    expect((await desk.lull(...words)).exitCode).toBe(2);
  expect((await desk.lull('launch', '--', 'true', '--json')).stdout).toMatch(/^app-lull-true@/);
  expect(await desk.json('launch', '--', 'true')).toMatchObject({ unit: expect.stringMatching(/^app-/) });
  expect(eventsOf(desk, 'start')).toEqual([]);
});
