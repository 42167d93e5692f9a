import pg from 'pg';
import { expect, test } from 'vitest';
import { identityOf } from '../../src/holds/owner.ts';
import { adoptedConfig, eventsOf, startAdopted, storedReceipts, untilUnitsGone } from '../support/adopted.ts';
import { openDesk } from '../support/desk.ts';
import {
  commitAndReport,
  fileNote,
  openFactory,
  release,
  sourceOf,
  untilReleased,
  untilState,
} from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';

test('work that begins and ends between two looks restarts the grace period', async () => {
  const desk = await startAdopted();
  await desk.systemctl('kill', '--signal=STOP', 'lull-idle-watch.service');
  const before = Date.now();
  await desk.lull('hold', '--', 'true');
  const { idleSince, stopsAt } = await desk.status();
  expect(Date.parse(idleSince)).toBeGreaterThan(before);
  expect(Date.parse(stopsAt) - Date.parse(idleSince)).toBeGreaterThanOrEqual(3_600_000);
});

test('the gaps between the steps of one job are not idle, even with no grace at all', async () => {
  const twoTurns = `if [ -e half ]; then ${commitAndReport}; else touch half; lull report progress; fi`;
  const desk = await openFactory({ grace: '0', agent: twoTurns, tool: 'setup = true' });
  await fileNote(desk);
  await fileNote(desk, 'Second', '--after', 'als-1');
  await desk.json('start');
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'idle', mergedCount: 2 }]);
});

test('a command probe is busy, clear, or unknown when it fails, hangs or answers in part', async () => {
  const desk = await startAdopted({ extra: '[probe.ci]\ncommand = . "$HOME/probe"\ntimeout = 2s' });
  const answers = {
    'echo job 7; echo job 8': { verdict: 'busy', items: [{ detail: 'job 7' }, { detail: 'job 8' }] },
    'exit 1': { verdict: 'clear', items: [] },
    'echo half of it; kill -9 $$': { verdict: 'unknown' },
    'no-such-program': { verdict: 'unknown', items: [{ detail: expect.stringContaining('exit 127') }] },
    yes: { verdict: 'unknown', items: [{ detail: 'no answer within 2 s' }] },
  };
  for (const [script, evidence] of Object.entries(answers)) {
    desk.write('probe', script);
    expect(sourceOf(await desk.status(), 'probe:ci'), script).toMatchObject(evidence);
  }
});

test('unknown evidence holds off the stop, and the person is told after one grace period', async () => {
  const desk = await startAdopted({
    grace: '500ms',
    extra: '[probe.ci]\ncommand = test -e "$HOME/released" && exit 1; echo down >&2; exit 5',
  });
  await expect
    .poll(() => desk.read('.local/state/lull/logs/idle-watch.log'))
    .toContain('cannot tell whether it is idle');
  expect(await desk.lull('stop')).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('probe:ci is unknown: exit 5 down'),
  });
  release(desk);
  await untilUnitsGone(desk);
  expect((await storedReceipts(desk))[0].evidence).toContainEqual({ source: 'probe:ci', verdict: 'clear', items: [] });
});

test('a probe is asked again before the stop, however long its poll', async () => {
  const probe =
    '[probe.ci]\ncommand = echo "probe asked" >>"$HOME/events"; test "$(grep -c probe "$HOME/events")" -gt 1';
  const desk = await openDesk({ config: adoptedConfig({ grace: '500ms', extra: probe }).replace('200ms', '1h') });
  await desk.json('start');
  await expect.poll(() => eventsOf(desk, 'probe')).toHaveLength(2);
  expect((await desk.status()).state).toBe('running');
});

test('a factory is adopted by SQL probes and a purge of its own mail', async () => {
  const server = await startPostgres();
  const sql = async (text) => {
    const client = new pg.Client(server.url);
    await client.connect();
    return client.query(text).finally(() => client.end());
  };
  await sql("create table jobs (name text); insert into jobs values ('nightly'); create table mail as select 1 as id");
  const probe = (name, query) => `[probe.${name}]\nurl = ${server.url}\nquery = ${query}\n`;
  const desk = await startAdopted({
    grace: '1s',
    extra: `${probe('rows', 'select name from jobs;')}${probe('count', 'select count(*) from jobs')}[stop]\npurge = psql '${server.url}' -c 'TRUNCATE mail'`,
  });
  expect((await desk.status()).evidence.slice(6)).toMatchObject([
    { verdict: 'busy', items: [{ detail: 'nightly' }] },
    { verdict: 'busy' },
  ]);
  await server.stop();
  expect(sourceOf(await desk.status(), 'probe:rows').verdict).toBe('unknown');
  await server.start();
  await sql('delete from jobs');
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'idle', purge: { ok: true, output: 'TRUNCATE TABLE' } }]);
  expect((await sql('select * from mail')).rows).toEqual([]);
});

test('a purge that failed is recorded, and must pass before the next session', async () => {
  const desk = await startAdopted({ extra: '[stop]\npurge = test -e "$HOME/released" || { echo no server; exit 3; }' });
  expect((await desk.json('stop')).receipt.purge).toEqual({ ok: false, exitCode: 3, output: 'no server' });
  expect(await desk.lull('start')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('no server') });
  release(desk);
  expect((await desk.lull('start')).exitCode).toBe(0);
});

test("a hold lasts while its command does, even if lull hold is killed, and ends with no one's help", async () => {
  const desk = await openDesk({ config: adoptedConfig({ grace: '500ms' }) });
  const held = desk.lull('hold', '--', 'sh', '-c', `exec >/dev/null 2>&1; ${untilReleased}`);
  const catalog = await desk.context.catalog();
  const owners = async () =>
    JSON.parse((await catalog.read((tx) => tx.selectFrom('holds').selectAll().executeTakeFirst()))?.owners ?? '[]');
  await expect.poll(owners).toHaveLength(2);
  await desk.json('start');
  held.kill('SIGKILL');
  await held;
  expect(sourceOf(await desk.status(), 'holds').verdict).toBe('busy');
  release(desk);
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'idle' }]);
});

test("a dead owner's reused process id holds nothing, and the stranger is left alone", async () => {
  const desk = await startAdopted();
  const stranger = desk.run('sleep', ['1000']);
  const [pid, ticks, boot] = identityOf(stranger.pid).split(' ');
  const catalog = await desk.context.catalog();
  const hold = { desk: catalog.desk, reason: 'gone', owners: JSON.stringify([`${pid} ${ticks - 1} ${boot}`]), at: 0 };
  await catalog.write((tx) => tx.insertInto('holds').values(hold).execute());
  await untilState(desk, 'grace');
  await desk.json('stop');
  expect(identityOf(stranger.pid)).toBeDefined();
  stranger.kill();
  await stranger;
});

test('a jump of the wall clock, as after a suspend, is neither idle time nor a hung turn', async () => {
  const desk = await openFactory({
    agent: `${untilReleased}\nlull report wait`,
    role: 'turn_timeout = 10min',
    grace: '10min',
  });
  const catalog = await desk.context.catalog();
  const nightMs = 8 * 3_600_000;
  // A suspend moves the wall clock on and leaves the monotonic one, so all that was stored looks a night older.
  const sleepThroughNight = () =>
    catalog.write(async (tx) => {
      await tx
        .updateTable('turns')
        .set((eb) => ({ started_at: eb('started_at', '-', nightMs) }))
        .execute();
      await tx
        .updateTable('sessions')
        .set((eb) => ({ active_at: eb('active_at', '-', nightMs) }))
        .execute();
    });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => desk.read('prompts')).toBe('1\n');
  await sleepThroughNight();
  release(desk);
  await untilState(desk, 'grace');
  expect((await desk.json('goal', 'show', 'als-1')).history.at(-1).kind).toBe('turn completed');
  await sleepThroughNight();
  expect((await desk.lull('stop', '--if-idle')).exitCode).toBe(4);
  expect(Date.parse((await desk.status()).stopsAt) - Date.now()).toBeGreaterThan(8 * 60_000);
});

test('idle suspend is held off while a turn runs, and only then', async () => {
  const desk = await openFactory({ agent: `${untilReleased}\nlull report wait` });
  await desk.json('start');
  // There may be no logind here, so the watch finds a systemd-inhibit that only records its life.
  desk.write(
    'bin/systemd-inhibit',
    '#!/bin/sh\necho "lock $1" >>"$HOME/events"; cat; echo "lock released" >>"$HOME/events"\n',
    0o755,
  );
  await desk.systemctl('set-environment', `PATH=${desk.home}/bin:/usr/bin:/bin`);
  await desk.systemctl('restart', 'lull-idle-watch.service');
  await fileNote(desk);
  await expect.poll(() => eventsOf(desk, 'lock')).toEqual(['--what=idle']);
  release(desk);
  await expect.poll(() => eventsOf(desk, 'lock')).toEqual(['--what=idle', 'released']);
});
