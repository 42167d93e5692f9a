// Usage: bash bench/run.sh agent-output. What an agent that prints 1 GB costs in memory and on disk.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Machine } from '../test/support/machine.ts';
import { memoryOf, printTable } from './measure.ts';

const event = JSON.stringify({ type: 'assistant', message: { content: [{ type: 'text', text: 'x'.repeat(900) }] } });
const floods = [
  ['lines of text', 'command', "yes 'A line of output, as a build might print it'"],
  ['one endless line', 'command', "tr '\\0' x </dev/zero"],
  ['JSON events', 'claude', `yes '${event}'`],
];

async function untilFile(machine, name) {
  while (machine.read(name) === undefined) await sleep(200);
}

async function measure([name, adapter, flood]) {
  const machine = new Machine();
  try {
    await machine.boot();
    const script = `touch ~/ready; until [ -e ~/go ]; do sleep 0.1; done\n${flood} | head -c 1000000000; touch ~/printed; sleep 1000`;
    machine.write('agent', `#!/bin/sh\n${script}\n`, 0o755);
    machine.configure(`[role.builder]\nadapter = ${adapter}\ncommand = ~/agent`);
    await machine.json('install');
    await machine.json('goal', 'set', 'builder-1', 'Print');
    await machine.json('start');
    await untilFile(machine, 'ready');
    const services = (await machine.status()).units.filter(({ name, pid }) => pid && !name.includes('turn'));
    const megabytes = () =>
      memoryOf(
        services.map(({ pid }) => pid),
        'Anonymous',
      ).toFixed(1);
    const before = megabytes();
    machine.write('go', '');
    await untilFile(machine, 'printed');
    const runner = machine.factoryProcesses().find(({ command }) => command.includes('internal job'));
    const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${runner.pid}/status`, 'utf8'))[1] / 1024;
    const disk = Number.parseInt((await machine.run('du', ['-sb', machine.paths.logs])).stdout, 10) / 2 ** 20;
    return [name, `${before} MB`, `${megabytes()} MB`, `${peak.toFixed(0)} MB`, `${disk.toFixed(0)} MB`];
  } finally {
    await machine.remove();
  }
}

const rows = [];
for (const flood of floods) rows.push(await measure(flood));
printTable(['1 GB of', 'services before', 'services after', "turn's runner, peak", 'on disk'], rows);
