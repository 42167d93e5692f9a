// Real managers on one PostgreSQL.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { readFlights } from '../../src/fleet/flights.ts';
import { sendMail } from '../../src/mail/mail.ts';
import { closeNote } from '../../src/notes/change.ts';
import { endRun } from '../../src/notes/state.ts';
import { counted, gated, submit, untilStates } from '../refinery/support.ts';
import { managerPid } from '../support/adopted.ts';
import { openDesk } from '../support/desk.ts';
import {
  commitAndReport,
  fileNote,
  openFactory,
  promptsOf,
  release,
  sourceOf,
  untilReleased,
} from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';
import { fleetConfig, simulate } from './support.ts';

function join(server, name, { lease = '1h', ...options } = {}) {
  return openFactory({ ...options, extra: `[catalog]\nurl = ${server.url}\nlease = ${lease}\n[desk]\nname = ${name}` });
}

const agent = `${untilReleased}\n${commitAndReport}`;

test("a desk stays on for a run elsewhere, then stops alone, and leaves the other's mail", async () => {
  const server = await startPostgres();
  const study = await join(server, 'study', { agent });
  const attic = await join(server, 'attic', { grace: '500ms' });
  await fileNote(study);
  await study.json('start');
  await expect.poll(() => promptsOf(study)).toHaveLength(1);
  await sendMail(study.context, 'operator', 'For the study');
  await attic.json('start');
  await sendMail(attic.context, 'operator', 'For the attic');
  expect(await attic.lull('stop')).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('in flight on desk study'),
  });
  expect(await attic.json('status', '--fleet')).toMatchObject({
    desks: [
      { name: 'attic', self: true, state: 'running', runs: [] },
      { name: 'study', self: false, state: 'running', session: { prompts: 1 }, runs: [{ note: 'als-1' }] },
    ],
  });

  release(study);
  await attic.untilOff();
  expect(await attic.receipts()).toMatchObject([{ reason: 'idle', mailPurged: 1, mergedCount: 0 }]);
  await untilStates(study, ['merged']);
  expect(await study.json('mail', 'list')).toMatchObject([{ text: 'For the study' }]);
  expect((await study.lull('status', '--fleet')).stdout).toMatch(
    /^2 desks.*\nattic +off\nstudy \(this desk\) +running/,
  );
});

test('a desk renews its lease only while it has a run in flight, and loses the run once its manager is dead', async () => {
  const server = await startPostgres();
  const study = await join(server, 'study', { agent, lease: '2s' });
  await study.json('start');
  const activity = () =>
    server.query(
      "select pid, state_change from pg_stat_activity where application_name like 'lull desk %' order by pid",
    );
  const isSilentForALease = async () => {
    const before = await activity();
    await sleep(2000);
    return before.length === 6 && JSON.stringify(await activity()) === JSON.stringify(before);
  };
  await expect.poll(isSilentForALease).toBe(true);

  await fileNote(study);
  await expect.poll(() => promptsOf(study)).toHaveLength(1);
  const leaseEnd = async () =>
    Number((await server.query("select lease_until from desks where name = 'study'"))[0].lease_until);
  const first = await leaseEnd();
  await expect.poll(leaseEnd).toBeGreaterThan(first + 3000);

  process.kill(managerPid(study), 'SIGKILL');
  const catalog = await study.context.catalog();
  await expect.poll(async () => (await catalog.read(readFlights))[0].leaseLeftMs).toBeLessThan(0);
  const attic = await join(server, 'attic');
  expect((await attic.json('status', '--fleet')).desks).toMatchObject([{ name: 'study', state: 'lost' }]);
  await attic.json('start');
  await untilStates(attic, ['merged']);
  expect(promptsOf(attic)).toHaveLength(1);
});

test('a lost connection is unknown evidence and stops nothing; it heals, and what was filed meanwhile is done', async () => {
  const server = await startPostgres();
  await server.query('create role visitor login superuser');
  const visitor = server.url.replace('lull@', 'visitor@');
  const study = await join({ url: visitor }, 'study', { grace: '500ms' });
  const attic = await simulate(await openDesk({ manager: false, config: fleetConfig(server.url, 'attic') }));
  // Keeps the grace period from beginning before the connection is cut.
  const elsewhere = await attic.file().then(attic.claim);
  await study.json('start');
  await server.query('alter role visitor nologin');
  await server.query("select pg_terminate_backend(pid, 30000) from pg_stat_activity where usename = 'visitor'");
  await closeNote(attic.context, elsewhere.note);
  await sleep(1000);
  const status = await study.status();
  expect(status.state).toBe('running');
  expect(status.evidence.map(({ verdict }) => verdict)).toEqual(Array(6).fill('unknown'));
  expect(await study.lull('stop')).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('Cannot use the catalog'),
  });

  await attic.file();
  await server.query('alter role visitor login');
  await untilStates(attic, ['closed', 'merged']);
  await study.untilOff();
  expect(await study.receipts()).toMatchObject([{ reason: 'idle', mergedCount: 1 }]);
});

test('a desk gates nothing while another merges the same tool, and takes its turn after', async () => {
  const server = await startPostgres();
  const study = await join(server, 'study', { gate: counted() });
  const attic = await simulate(await openDesk({ manager: false, config: fleetConfig(server.url, 'attic') }));
  const run = await attic.file().then(attic.claim);
  await attic.catalog.write((tx) => tx.updateTable('runs').set({ state: 'gating' }).execute());
  await submit(study, { a: '' });
  await study.json('start');
  await sleep(2500);
  expect(sourceOf(await study.status(), 'refinery').items).toEqual([{ id: 'als-2', detail: 'waits for the gate' }]);
  expect(gated(study)).toEqual([]);
  await attic.catalog.write((tx) => endRun(tx, run, 'merged', { state: 'merged' }));
  await untilStates(study, ['merged', 'merged']);
});

test('a turn ends when its note is closed from another desk', async () => {
  const server = await startPostgres();
  const study = await join(server, 'study', { agent: 'sleep 7777' });
  const attic = await openDesk({ manager: false, config: fleetConfig(server.url, 'attic') });
  await study.json('start');
  const { id } = await fileNote(attic);
  const sleepers = () => study.factoryProcesses().filter(({ command }) => command === 'sleep 7777 ');
  await expect.poll(sleepers).toHaveLength(1);
  await attic.json('note', 'close', id);
  await expect.poll(sleepers).toEqual([]);
});

test('a listener is told after a gap in which it missed a ring, and hears the next', async () => {
  const server = await startPostgres();
  const open = async (name) => simulate(await openDesk({ manager: false, config: fleetConfig(server.url, name) }));
  const [study, attic] = [await open('study'), await open('attic')];
  let seen = 0;
  const look = async () => {
    seen = (await server.query('select id from notes')).length;
  };
  await study.catalog.driver.listen(() => look().catch(() => {}));
  await server.stop('immediate');
  await server.start();
  await attic.file();
  await expect.poll(() => seen).toBe(1);
  await expect
    .poll(() => server.query("select 1 from pg_stat_activity where application_name like 'lull desk %'"))
    .toHaveLength(1);
  await attic.file();
  await expect.poll(() => seen).toBe(2);
});
