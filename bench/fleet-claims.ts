// Simulated desks: lull's own claim on a connection each, with no worktree, turn or gate between a claim and its end.
import { setTimeout as sleep } from 'node:timers/promises';
import { readText } from '../src/base/files.ts';
import { Context } from '../src/context.ts';
import { readFloor } from '../src/goals/floor.ts';
import { readWork } from '../src/idle/snapshot.ts';
import { endRun } from '../src/notes/state.ts';
import { Loop } from '../src/service/loop.ts';
import { fleetConfig, simulate } from '../test/fleet/support.ts';
import { Machine } from '../test/support/machine.ts';
import { createPostgres } from '../test/support/postgres.ts';
import { median, printTable } from './measure.ts';

const queued = 100_000;
const [warmUpMs, measuredMs] = [2000, 10_000];

/** The desk's five other services: each has a connection, and reads its state after each wake-up. */
async function listen({ env, paths, config }, onLook) {
  const stops = [];
  const services = [{ read: readWork }, { read: readFloor }, ...Array(3).fill({ read: readFloor, ownOnly: true })];
  for (const { read, ownOnly } of services) {
    const context = new Context(env);
    const catalog = await context.catalog();
    const loop = new Loop(
      () => catalog.read((tx) => read(tx, paths, catalog.desk, config)).then(onLook),
      console.error,
    );
    await catalog.driver.listen(loop.wake, { ownOnly });
    stops.push(() => {
      loop.stop();
      return loop.wake().then(() => context.close());
    });
  }
  return stops;
}

async function claimUntil(desk, endMs, onClaim) {
  while (performance.now() < endMs) {
    const beganMs = performance.now();
    const run = await desk.claim();
    onClaim(performance.now() - beganMs);
    await desk.catalog.write((tx) => endRun(tx, run, 'merged', { state: 'merged' }));
  }
}

/** The CPU time that the server's processes have had so far. Unlike a rate, other load changes it little. */
async function serverCpuMs(server) {
  const rows = await server.query('select pid from pg_stat_activity where pid != pg_backend_pid()');
  return rows.reduce((sum, { pid }) => sum + Number.parseInt(readText(`/proc/${pid}/schedstat`) ?? '0', 10) / 1e6, 0);
}

async function measure(server, count, withServices) {
  const url = await server.database();
  const desks = Array.from({ length: count }, () => new Machine());
  const stops = [];
  let [claimsMs, looks] = [[], 0];
  try {
    for (const [index, desk] of desks.entries()) {
      desk.configure(fleetConfig(url, `desk${index}`));
      await simulate(desk);
      if (withServices) stops.push(...(await listen(desk, () => void looks++)));
    }
    const fill = `insert into notes (id, seq, tool, kind, title, body, state, priority, created_at, updated_at)
      select 'als-' || i, i, 'als', 'bug-report', 'A fault', '', 'queued', 2, 0, 0 from generate_series(1, ${queued}) i`;
    await server.query(`${fill}; analyze notes`, [], url);

    const endMs = performance.now() + warmUpMs + measuredMs;
    const claiming = Promise.all(desks.map((desk) => claimUntil(desk, endMs, (tookMs) => claimsMs.push(tookMs))));
    await sleep(warmUpMs);
    const serverBeforeMs = await serverCpuMs(server);
    [claimsMs, looks] = [[], 0];
    const [beganMs, cpu] = [performance.now(), process.cpuUsage()];
    await claiming;
    const seconds = (performance.now() - beganMs) / 1000;
    const { user, system } = process.cpuUsage(cpu);
    const serverMs = (await serverCpuMs(server)) - serverBeforeMs;
    const [{ twice }] = await server.query('select count(*) - count(distinct note) as twice from runs', [], url);
    if (Number(twice) > 0) process.exitCode = 1;
    const rates = [claimsMs.length, looks].map((total) => (total / seconds).toFixed(0));
    const perClaim = [serverMs, (user + system) / 1000].map((totalMs) => totalMs / claimsMs.length);
    const times = [median(claimsMs), ...perClaim].map((ms) => `${ms.toFixed(1)} ms`);
    return [count, withServices ? 6 * count : count, ...rates, ...times, twice];
  } finally {
    await Promise.all(stops.map((stop) => stop()));
    await Promise.all(desks.map((desk) => desk.remove()));
  }
}

export async function claims() {
  const server = await createPostgres({ settings: { fsync: 'on', max_connections: 500 } });
  try {
    const rows = [];
    for (const withServices of [false, true])
      for (const count of [2, 16, 64]) rows.push(await measure(server, count, withServices));
    const times = ['Median claim', 'Server CPU per claim', "Desks' CPU per claim"];
    printTable(['Desks', 'Connections', 'Claims/s', 'Looks/s', ...times, 'Claimed twice'], rows);
  } finally {
    await server.remove();
  }
}
