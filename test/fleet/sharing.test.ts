// Desks without services on one real PostgreSQL, so that each test decides the order of events.
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { beginWork } from '../../src/dispatcher/stage.ts';
import { claimTurn } from '../../src/esps/claim.ts';
import { readFlights } from '../../src/fleet/flights.ts';
import { mergeTurn } from '../../src/fleet/merger.ts';
import { takeOver } from '../../src/fleet/takeover.ts';
import { storeReport } from '../../src/goals/report.ts';
import { weigh } from '../../src/idle/evidence.ts';
import { nothingOutside, takeSnapshot } from '../../src/idle/snapshot.ts';
import { closeNote } from '../../src/notes/change.ts';
import { listNotes, showNote } from '../../src/notes/query.ts';
import { endRun } from '../../src/notes/state.ts';
import { recordLanding } from '../../src/refinery/verdict.ts';
import { commit } from '../refinery/support.ts';
import { openDesk } from '../support/desk.ts';
import { sharePostgres } from '../support/postgres.ts';
import { fleetConfig, simulate } from './support.ts';

const database = sharePostgres();

async function openFleet(...settings) {
  const url = await database();
  const desks = [];
  for (const [index, each] of settings.entries())
    desks.push(await simulate(await openDesk({ manager: false, config: fleetConfig(url, `desk${index + 1}`, each) })));
  return desks;
}

const update = ({ catalog }, table, values, where) =>
  catalog.driver.db
    .updateTable(table)
    .set(values)
    .where((eb) => eb.and(where))
    .execute();
const expire = (desk) => update(desk, 'desks', { lease_until: 0, lease_ms: 0 }, { id: desk.catalog.desk });
const flightsOf = ({ catalog }) => catalog.read(readFlights);
const take = (desk, flight) => takeOver(desk.catalog, desk.config.tools.get('als'), flight);
const work = ({ catalog }, run) =>
  catalog.write((tx) => beginWork(tx, run, 'builder', { worktree: run.worktree, baseline: '[]', fingerprint: '' }));
const finish = (tx, run) => endRun(tx, run, 'merged', { state: 'merged' });

async function viewOf({ context, config }) {
  const { blockers, parked } = weigh(await takeSnapshot(context, config, nothingOutside), config, Date.now());
  return [blockers, parked].map((items) => items.map(({ id, detail }) => `${id} ${detail}`));
}

/** Keeps a write of `desk` uncommitted until `other` has ended or waits for a lock. Returns what `other` gave. */
async function overlap(desk, write, other) {
  let result = null;
  await desk.catalog.write(async (tx) => {
    await write(tx);
    if (result) return;
    let ended = false;
    result = other().catch((error) => error);
    result.then(() => {
      ended = true;
    });
    const waiters = tx.selectFrom('pg_locks').select('pid').where('granted', '=', false);
    await expect.poll(async () => ended || (await waiters.execute()).length > 0).toBe(true);
  });
  return result;
}

test('desks that claim at once get each note once', async () => {
  const desks = await openFleet({ seats: 40 }, { seats: 40 }, { seats: 40 }, { seats: 40 });
  for (let count = 0; count < 40; count++) await desks[0].file();
  const claimed = [];
  await Promise.all(
    desks.map(async (desk) => {
      for (let run = await desk.claim(); run; run = await desk.claim()) claimed.push(run.note);
    }),
  );
  expect(claimed.sort()).toEqual((await listNotes(desks[0].context)).map(({ id }) => id).sort());
});

test('a claim passes over the note that another desk holds, and does not wait for it', async () => {
  const [one, two] = await openFleet({}, {});
  const [held, next] = [await one.file(), await one.file()];
  await one.catalog.write(async (tx) => {
    await tx.selectFrom('notes').select('id').where('id', '=', held).forUpdate().execute();
    expect(await two.claim()).toMatchObject({ note: next });
  });
});

test("a dead desk's run is taken over once, and that desk can then neither report nor land", async () => {
  const [dead, ...others] = await openFleet({}, {}, {});
  const note = await dead.file();
  const run = await dead.claim();
  await work(dead, run);
  const { catalog, paths, config } = dead;
  const { turn } = await catalog.write((tx) => claimTurn(tx, paths, catalog.desk, config));
  await update(dead, 'runs', { state: 'gating' }, { id: run.id });
  const [flight] = await flightsOf(dead);
  expect(await take(others[0], flight)).toBe(false);

  await expire(dead);
  expect((await Promise.all(others.map((desk) => take(desk, flight)))).sort()).toEqual([false, true]);
  expect(await others[0].claim()).toMatchObject({ note });
  expect(await take(others[1], flight)).toBe(false);
  const from = { seat: turn.seat, fence: String(turn.id) };
  const report = catalog.write((tx) => storeReport(tx, catalog.desk, config, from, { kind: 'done' }));
  await expect(report).rejects.toMatchObject({ exitCode: 4 });
  expect(await recordLanding(dead, [{ run, commit: 'any' }])).toBe(false);
  expect((await showNote(dead.context, note)).runs.map(({ state }) => state)).toEqual(['abandoned', 'staging']);
});

test('a desk that comes back as it is being taken over keeps its run', async () => {
  const [late, other] = await openFleet({}, {});
  await late.file();
  await late.claim();
  await expire(late);
  const [flight] = await flightsOf(other);
  const comeBack = (tx) => tx.updateTable('desks').set({ lease_ms: 60_000 }).where('id', '=', flight.desk).execute();
  expect(await overlap(late, comeBack, () => take(other, flight))).toBe(false);
});

test('work that had landed when its desk died is marked merged, and not done again', async () => {
  const [dead, other] = await openFleet({}, {});
  const landing = await commit(other, await other.repository(), { landed: '' });
  const note = await dead.file();
  await update(dead, 'runs', { state: 'gating', landing }, { id: (await dead.claim()).id });
  await expire(dead);
  await take(other, (await flightsOf(other))[0]);
  expect(await showNote(other.context, note)).toMatchObject({ state: 'merged', commit: landing });
});

test("a lease does not depend on any desk's clock", async () => {
  const [slow, fast] = await openFleet({}, {});
  await slow.file();
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime('2001-01-01');
  await slow.claim();
  vi.setSystemTime('2101-01-01');
  const [flight] = await flightsOf(fast);
  expect(Math.round(flight.leaseLeftMs / 3_600_000)).toBe(1);
  expect(await take(fast, flight)).toBe(false);
});

test('a lease that ran out before the server started counts from that start', async () => {
  const [one, other] = await openFleet({}, {});
  await one.file().then(one.claim);
  await update(one, 'desks', { lease_until: 0 }, { id: one.catalog.desk });
  expect(await take(other, (await flightsOf(other))[0])).toBe(false);
});

test('a desk that was stopped keeps its runs, and one that crashed does not', async () => {
  const [one, other] = await openFleet({}, {});
  await one.file();
  await one.claim();
  await expire(one);
  const close = (reason) => update(one, 'sessions', { state: 'closed', reason }, { desk: one.catalog.desk });
  const [flight] = await flightsOf(other);
  await close('forced');
  expect(await take(other, flight)).toBe(false);
  await close('crash');
  expect(await take(other, flight)).toBe(true);
});

test('a desk waits for a run elsewhere only while work can come of it', async () => {
  const [busy, same, apart] = await openFleet({ tools: ['als', 'web'] }, {}, { tools: ['web'] });
  const note = await busy.file();
  const run = await busy.claim();
  await work(busy, run);
  const inFlight = [[`${note} is in flight on desk desk1`], []];
  expect(await viewOf(same)).toEqual(inFlight);
  expect(await viewOf(apart)).toEqual([[], []]);
  await busy.file('web', [await busy.file('als', [note])]);
  expect(await viewOf(apart)).toEqual(inFlight);

  await expire(busy);
  expect(await viewOf(same)).toEqual([[expect.stringContaining('is being taken over')], []]);
  expect(await viewOf(apart)).toEqual([[], expect.arrayContaining([expect.stringContaining('works on als')])]);

  await update(busy, 'goals', { state: 'blocked' }, { run: run.id });
  const parked = [
    expect.stringMatching(/^als-1 rests on desk desk1/),
    'als-2 comes after als-1',
    'web-1 comes after als-2',
  ];
  expect(await viewOf(same)).toEqual([[], parked]);
  expect(await flightsOf(same)).toEqual([]);
});

test('whatever the runs of a tool, the desks agree on one merger, and a dead desk is never it', async () => {
  const desks = await openFleet({}, {}, {});
  const runs = [];
  for (const desk of desks) runs.push(await desk.file().then(desk.claim));
  const plight = fc.record({
    state: fc.constantFrom('submitted', 'staging'),
    updated_at: fc.nat(3),
    alive: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.tuple(plight, plight, plight), async (plights) => {
    for (const [index, { alive, ...values }] of plights.entries()) {
      await update(desks[0], 'runs', values, { id: runs[index].id });
      await update(desks[0], 'desks', { lease_until: 0, lease_ms: alive ? 3_600_000 : 0 }, { id: runs[index].desk });
    }
    const waiting = runs.filter((_, index) => plights[index].alive && plights[index].state === 'submitted');
    const turns = () =>
      desks[0].catalog.read((tx) => Promise.all(waiting.map(({ desk }) => mergeTurn(tx, desk, 'als'))));
    const before = await turns();
    expect(before.filter((turn) => turn === 'ours')).toHaveLength(Math.min(1, waiting.length));
    if (waiting.length === 0) return;
    await update(desks[0], 'runs', { state: 'gating' }, { id: waiting[before.indexOf('ours')].id });
    expect((await turns()).map((turn) => turn === 'taken')).toEqual(before.map((turn) => turn !== 'ours'));
  });
  await fc.assert(property, { numRuns: 25 });
});

test('a note that comes after two which merge on two desks at once is released', async () => {
  const [one, two] = await openFleet({}, {});
  const last = await one.file('als', [await one.file(), await one.file()]);
  const runs = [await one.claim(), await two.claim()];
  await overlap(
    one,
    (tx) => finish(tx, runs[0]),
    () => two.catalog.write((tx) => finish(tx, runs[1])),
  );
  expect((await showNote(one.context, last)).state).toBe('queued');
});

test('a note that is filed after one which is merging on another desk is released', async () => {
  const [one, two] = await openFleet({}, {});
  const run = await one.file().then(one.claim);
  const last = await overlap(
    one,
    (tx) => finish(tx, run),
    () => two.file('als', [run.note]),
  );
  expect((await showNote(one.context, last)).state).toBe('queued');
});

test('a note cannot be closed from one desk as another takes it into the gate', async () => {
  const [one, two] = await openFleet({}, {});
  const run = await one.file().then(one.claim);
  const intoGate = (tx) => tx.updateTable('runs').set({ state: 'gating' }).where('id', '=', run.id).execute();
  expect(await overlap(one, intoGate, () => closeNote(two.context, run.note))).toMatchObject({ exitCode: 4 });
});
