import { setTimeout as sleep } from 'node:timers/promises';
import { readSessionFile } from '../src/session/file.ts';
import { standInConfig } from './contestants.ts';
import { installedMachine, printTable, summary, time } from './measure.ts';

const timeoutMs = 1000;
const deafService = `(setsid sh -c 'trap "" TERM; sleep infinity' &); trap '' TERM; sleep infinity`;

/** From the end of the grace period until the receipt is stored, with the five built-in services. */
async function pastGrace(machine) {
  machine.configure('[idle]\ngrace = 2s');
  time(machine, ['lull', 'start']);
  await sleep(1000);
  const { stopsAt } = await machine.status();
  while (readSessionFile(machine.paths)) await sleep(5);
  return Date.now() - Date.parse(stopsAt);
}

async function pastTimeout(machine) {
  machine.configure(`${standInConfig.replace('exec sleep infinity', deafService)}[stop]\ntimeout = ${timeoutMs}ms`);
  time(machine, ['lull', 'start']);
  await sleep(500);
  const tookMs = time(machine, ['lull', 'stop']);
  const { last } = await machine.status();
  if (machine.factoryProcesses().length > 0 || !last.units[0].killed) throw new Error('The service was not killed.');
  return tookMs - timeoutMs;
}

export async function stopping(rounds) {
  const machine = await installedMachine('');
  const rows = [];
  try {
    for (const [name, measure] of [
      ['the grace period, until the receipt is stored', pastGrace],
      ['`[stop] timeout`, until a stop returns that had to kill a service and its detached child', pastTimeout],
    ]) {
      const samples = [];
      for (let round = 0; round < rounds; round++) samples.push(await measure(machine));
      rows.push([name, summary(samples), `${Math.max(...samples).toFixed(0)} ms`]);
    }
  } finally {
    await machine.remove();
  }
  printTable(['Past the end of', 'Time', 'Worst'], rows);
}
