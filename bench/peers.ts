import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageRoot } from '../src/self.ts';
import { createPostgres } from '../test/support/postgres.ts';
import { bareNode, lull, pm2, standInConfig, supervisord } from './contestants.ts';
import { installedMachine, median, memoryOf, printTable, summary, switchesOf, time } from './measure.ts';

/** Lets whatever the last command left to do finish, so that it is not charged to the next. */
const settleMs = 400;

async function withContestants(use) {
  const machine = await installedMachine(standInConfig);
  const contestants = [];
  try {
    for (const enter of [lull, pm2, supervisord]) contestants.push(await enter(machine));
    await use(machine, contestants);
  } finally {
    await Promise.all(contestants.map(({ end }) => end()));
    await machine.remove();
  }
}

export function commands(rounds) {
  return withContestants(async (machine, contestants) => {
    const works = ['start', 'status', 'stop'];
    const samples = Object.fromEntries(works.map((work) => [work, contestants.map(() => [])]));
    // The first round warms the caches of all three, and is not counted.
    for (let round = -1; round < rounds; round++) {
      for (const work of works) {
        for (const turn of contestants.keys()) {
          // Each round begins with another, so that none always finds the machine as the same peer left it.
          const index = (turn + round + 1) % contestants.length;
          const tookMs = time(machine, contestants[index][work]);
          if (round >= 0) samples[work][index].push(tookMs);
          await sleep(settleMs);
        }
      }
    }
    const ratio = ([own, ...peers]) => (median(own) / Math.min(...peers.map(median))).toFixed(2);
    printTable(
      ['Work', ...contestants.map(({ name }) => name), 'lull ÷ faster peer'],
      works.map((work) => [work, ...samples[work].map(summary), ratio(samples[work])]),
    );
  });
}

const connectScript = `require('net').connect(process.env.XDG_RUNTIME_DIR + '/bus', () => process.exit());`;

export async function launch(rounds) {
  const machine = await installedMachine('');
  const uwsm = join(packageRoot, '.tools/uwsm/usr');
  const env = {
    PYTHONPATH: `${uwsm}/share/uwsm/modules`,
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${machine.paths.runtimeHome}/bus`,
  };
  const lines = {
    'lull launch -- true': ['lull', 'launch', '--', 'true'],
    'uwsm app -t service -- true': [`${uwsm}/bin/uwsm`, 'app', '-t', 'service', '--', 'true'],
    'floor: node, with an empty script': ['node', machine.write('empty.cjs', '')],
    'floor: node, opening the socket of the bus': ['node', machine.write('connect.cjs', connectScript)],
    'floor: systemd-run, starting the same service': ['systemd-run', '--user', '--service-type=exec', 'true'],
  };
  const samples = Object.values(lines).map(() => []);
  try {
    for (let round = -1; round < rounds; round++) {
      for (const [index, line] of Object.values(lines).entries()) {
        const tookMs = time(machine, line, { env });
        if (round >= 0) samples[index].push(tookMs);
        await sleep(settleMs / 4);
      }
    }
  } finally {
    await machine.remove();
  }
  const ratio = (index) => (median(samples[index]) / median(samples[1])).toFixed(2);
  printTable(
    ['Command', 'Time', '÷ uwsm'],
    Object.keys(lines).map((name, index) => [name, summary(samples[index]), ratio(index)]),
  );
}

async function measureQuiet(config, enter) {
  const machine = await installedMachine(config);
  const contestant = await enter(machine);
  try {
    for (const work of ['start', 'stop', 'start']) time(machine, contestant[work]);
    // V8 gives memory back in a few steps, for half a minute after the last work.
    await sleep(40_000);
    const pids = contestant.pids();
    const before = switchesOf(pids);
    await sleep(60_000);
    const measured = [
      switchesOf(pids) - before,
      ...['Pss', 'Anonymous'].map((kind) => `${memoryOf(pids, kind).toFixed(1)} MB`),
    ];
    time(machine, contestant.stop);
    return [...measured, `${memoryOf(contestant.pids()).toFixed(1)} MB`];
  } finally {
    await contestant.end();
    await machine.remove();
  }
}

/** Each is measured with only its own processes and this benchmark's alive, as PSS shares pages among all of them. */
export async function quiet() {
  const rows = [];
  const builtIn = '[idle]\ngrace = 1h\n[role.builder]\ncommand = true\n';
  const server = await createPostgres();
  const setups = [
    ['lull, services replaced', standInConfig, lull],
    ['lull, five built-in services', builtIn, lull],
    ['the same, on PostgreSQL', `${builtIn}[catalog]\nurl = ${server.url}`, lull],
    ['pm2', '', pm2],
    ['supervisord', '', supervisord],
    ['floor: node, with one timer', '', bareNode],
  ];
  try {
    for (const [name, config, enter] of setups) rows.push([name, ...(await measureQuiet(config, enter))]);
  } finally {
    await server.remove();
  }
  printTable(['Supervisor', 'Wake-ups in a quiet minute', 'PSS', 'of which anonymous', 'PSS when stopped'], rows);
}
