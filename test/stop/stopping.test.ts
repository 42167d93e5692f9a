import { expect, test } from 'vitest';
import { serviceNames } from '../../src/config/config.ts';
import {
  adoptedConfig,
  eventsOf,
  pidOf,
  politeService,
  startAdopted,
  storedReceipts,
  untilUnitsGone,
} from '../support/adopted.ts';
import { lullScript, openDesk } from '../support/desk.ts';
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

/** Its stop lasts until the test releases it. */
const slowEsps = {
  services: { esps: politeService('esps', `${untilReleased}; exit 0`) },
  extra: '[stop]\ntimeout = 2min',
};
const untilStopBegins = (desk) => expect.poll(() => eventsOf(desk, 'term')).toContain('esps');

test('20 concurrent stops all succeed, signal each service once, in order, and write one receipt', async () => {
  const services = Object.fromEntries(serviceNames.map((name) => [name, politeService(name, 'sleep 0.1; exit 0')]));
  const desk = await startAdopted({ grace: '2s', services });
  const stops = Array.from({ length: 20 }, (_, index) => {
    if (index % 4 === 3) return desk.run('sh', ['-c', 'sleep 1.5; systemctl --user stop lull.target']);
    return desk.lull('stop', ...[[], ['--force'], ['--drain']][index % 4]);
  });
  expect((await Promise.all(stops)).map(({ exitCode, stderr }) => `${exitCode}${stderr}`)).toEqual(Array(20).fill('0'));
  const terms = eventsOf(desk, 'term');
  expect(terms.toSorted()).toEqual(serviceNames.toSorted());
  expect([terms[0], terms.at(-1)]).toEqual(['esps', 'broker']);
  expect(await desk.receipts()).toHaveLength(1);
});

test('concurrent starts open one session', async () => {
  const desk = await openDesk({ config: adoptedConfig() });
  const starts = await Promise.all([
    desk.lull('start'),
    desk.lull('start'),
    desk.systemctl('start', 'lull.target'),
    desk.lull('start'),
  ]);
  expect(starts.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 0]);
  expect((await desk.json('audit')).map(({ kind }) => kind)).toEqual(['start']);
});

test('nothing starts once the stop is recorded, and a start waits for the next session', async () => {
  const desk = await startAdopted(slowEsps);
  const stop = desk.lull('stop');
  await untilStopBegins(desk);
  expect((await desk.status()).state).toBe('stopping');
  for (const unit of ['lull.target', 'lull-esps.service'])
    expect((await desk.systemctl('start', unit)).exitCode).not.toBe(0);
  expect((await desk.lull('hold', '--', 'touch', 'ran')).exitCode).toBe(4);
  expect((await desk.lull('mail', 'send', 'operator', 'Late')).exitCode).toBe(4);
  expect(eventsOf(desk, 'start')).toHaveLength(5);
  const start = desk.lull('start');
  release(desk);
  expect([(await stop).exitCode, (await start).exitCode]).toEqual([0, 0]);
  expect((await desk.json('audit')).map(({ kind }) => kind)).toEqual(['start', 'stop', 'start']);
});

test('a stop whose caller is killed still finishes', async () => {
  const desk = await startAdopted(slowEsps);
  const stop = desk.lull('stop');
  await untilStopBegins(desk);
  stop.kill('SIGKILL');
  release(desk);
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'manual' }]);
  expect(eventsOf(desk, 'start')).toHaveLength(5);
});

test('a stop that was recorded, and never handed to systemd, is finished by the watch', async () => {
  const desk = await startAdopted();
  const catalog = await desk.context.catalog();
  await catalog.write((tx) => tx.updateTable('sessions').set({ state: 'stopping', reason: 'manual' }).execute());
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'manual' }]);
});

test('the receipt waits for the members of a target that is already stopped', async () => {
  const desk = await startAdopted(slowEsps);
  await desk.systemctl('stop', 'lull.target');
  await untilStopBegins(desk);
  expect(await desk.receipts()).toEqual([]);
  release(desk);
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'forced' }]);
});

test.for([['daemon-reexec'], ['restart', 'dbus.service'], ['kill', '--signal=KILL', 'dbus.service']])(
  'a stop completes once across systemctl %s',
  async (fault) => {
    const desk = await startAdopted(slowEsps);
    const stop = desk.lull('stop');
    await untilStopBegins(desk);
    // The bus is ordered before the session, so its own stop job may have to wait for this one.
    const disturbing = desk.systemctl(...fault);
    if (fault[0] !== 'restart') await disturbing;
    release(desk);
    expect(await stop).toMatchObject({ exitCode: 0, stderr: '' });
    await disturbing;
    expect(await desk.receipts()).toMatchObject([{ reason: 'manual' }]);
    expect(desk.factoryProcesses()).toEqual([]);
  },
);

test('a service that ignores SIGTERM is killed with its double-forked children, and the receipt says so', async () => {
  const stubborn = `trap '' TERM; (setsid sleep 1000 &); echo "start dispatcher" >>"$HOME/events"; exec sleep 1000`;
  const orphaning = `(trap '' TERM; setsid sleep 1000 &); echo "start refinery" >>"$HOME/events"; exec sleep 1000`;
  const desk = await startAdopted({
    services: { dispatcher: stubborn, refinery: orphaning },
    extra: '[stop]\ntimeout = 1s',
  });
  const { receipt } = await desk.json('stop');
  expect(desk.factoryProcesses()).toEqual([]);
  expect(receipt.units.filter(({ killed }) => killed).map(({ name }) => name)).toEqual([
    'lull-dispatcher.service',
    'lull-refinery.service',
  ]);
  await desk.json('start');
  expect((await desk.status()).units.every(({ active }) => active === 'active')).toBe(true);
});

test('a process that has left its unit for a scope in the slice does not outlive the stop', async () => {
  const escaping = `systemd-run --user --scope --slice=lull.slice --unit=pane sh -c 'trap "" TERM; touch ~/deaf; sleep 1000' & exec sleep 1000`;
  const desk = await startAdopted({ services: { esps: escaping } });
  await expect.poll(() => desk.read('deaf')).toBe('');
  const { receipt } = await desk.json('stop');
  expect(receipt.units).toContainEqual(expect.objectContaining({ name: 'pane.scope', killed: true }));
  expect(desk.factoryProcesses()).toEqual([]);
});

test('a service in restart back-off does not come back after the stop', async () => {
  const desk = await openDesk({
    config: adoptedConfig({ services: { broker: 'echo "start broker" >>"$HOME/events"; sleep 0.2; exit 1' } }),
  });
  desk.write('.config/systemd/user/lull-broker.service.d/slow.conf', '[Service]\nRestartSec=1h\n');
  await desk.systemctl('daemon-reload');
  await desk.json('start');
  await expect
    .poll(async () => (await desk.status()).units)
    .toContainEqual(expect.objectContaining({ sub: 'auto-restart' }));
  await desk.json('stop');
  expect((await desk.systemctl('is-active', 'lull-broker.service')).stdout).toBe('inactive');
  expect(eventsOf(desk, 'start').filter((name) => name === 'broker')).toHaveLength(1);
});

test('while off, no unit start, note, mail, install or new manager starts anything', async () => {
  const desk = await openFactory();
  await desk.json('start');
  await desk.json('stop');
  for (const unit of ['esps', 'idle-watch', 'session'])
    expect((await desk.systemctl('start', `lull-${unit}.service`)).exitCode).not.toBe(0);
  await fileNote(desk);
  await desk.lull('mail', 'send', 'builder-1', 'Wake up');
  await desk.json('goal', 'set', 'builder-1', 'Work');
  await desk.json('install');
  await desk.systemctl('daemon-reexec');
  expect(desk.factoryProcesses()).toEqual([]);
  await desk.reboot();
  expect((await desk.status()).state).toBe('off');
  expect(desk.factoryProcesses()).toEqual([]);
  expect(await desk.json('audit')).toHaveLength(2);
  expect(promptsOf(desk)).toEqual([]);
});

test('an agent cannot start the factory', async () => {
  const desk = await openFactory({
    agent:
      'lull start; echo $? >"$HOME/codes"; env -u LULL_FENCE -u LULL_JOB lull start; echo $? >>"$HOME/codes"; lull report wait',
  });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => desk.read('codes')).toBe('4\n4\n');
});

test('a drain lets the running turn and its gate finish, and starts no other', async () => {
  const desk = await openFactory({ agent: `${untilReleased}\n${commitAndReport}` });
  await fileNote(desk);
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  const drain = desk.lull('stop', '--drain');
  await untilState(desk, 'stopping');
  drain.kill('SIGKILL');
  release(desk);
  await desk.untilOff();
  expect((await desk.json('note', 'list')).map(({ state }) => state)).toEqual(['merged', 'queued']);
  expect(await desk.receipts()).toMatchObject([{ reason: 'manual', prompts: 1 }]);
});

test('a forced stop keeps the interrupted work, which goes on after the next start', async () => {
  const desk = await openFactory({
    agent: `echo draft >>draft.txt; (setsid sleep 1000 &); touch "$HOME/began"; ${untilReleased}\n${commitAndReport}`,
  });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => desk.read('began')).toBe('');
  const { receipt } = await desk.json('stop', '--force');
  expect(receipt).toMatchObject({
    reason: 'forced',
    evidence: expect.arrayContaining([expect.objectContaining({ source: 'agents', verdict: 'busy' })]),
  });
  expect(desk.factoryProcesses()).toEqual([]);
  release(desk);
  await desk.json('start');
  await untilNote(desk, 'als-1', 'merged');
  expect(desk.read('als/draft.txt')).toBe('draft\ndraft\n');
});

test('with eSPS off nothing is prompted and the queue is parked, across a stop and start', async () => {
  const desk = await openFactory();
  await desk.json('start');
  await desk.json('esps', 'off');
  await fileNote(desk);
  await desk.json('stop');
  await desk.json('start');
  expect(await desk.status()).toMatchObject({ state: 'grace', esps: 'off', parked: [{ id: 'als-1' }], prompts: 0 });
  await desk.json('esps', 'on');
  await untilNote(desk, 'als-1', 'merged');
});

test('eSPS off stops a replaced eSPS, and keeps it from starting', async () => {
  const desk = await startAdopted();
  await desk.json('esps', 'off');
  expect(eventsOf(desk, 'term')).toEqual(['esps']);
  await desk.json('stop');
  await desk.json('start');
  expect((await desk.systemctl('is-active', 'lull-esps.service')).stdout).toBe('inactive');
  await desk.json('esps', 'on');
  expect(await pidOf(desk, 'lull-esps.service')).toBeGreaterThan(0);
});

test('status --watch prints each change, from off to off', async () => {
  const desk = await openDesk({ config: adoptedConfig() });
  const watch = desk.run(process.execPath, [lullScript, 'status', '--watch', '--json']);
  const states = [];
  void (async () => {
    for await (const line of watch) states.push(JSON.parse(line).state);
  })();
  await expect.poll(() => states).toEqual(['off']);
  await desk.json('start');
  await expect.poll(() => states.at(-1)).toBe('grace');
  await desk.json('stop');
  await expect.poll(() => states.at(-1)).toBe('off');
  watch.kill();
  await watch;
});
