// Times `lull deploy` on trees of several shapes. Run it with: bash bench/run.sh deploy
import { statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { selfCommand } from '../src/self.ts';
import { Machine } from '../test/support/machine.ts';
import { median, printTable, time } from './measure.ts';

const shapes = [
  ['10 files of 4 KiB', 10, 2 ** 12],
  ['1,000 files of 4 KiB', 1000, 2 ** 12],
  ['10,000 files of 4 KiB', 10_000, 2 ** 12],
  ['1 file of 1 GiB', 1, 2 ** 30],
];
const rounds = 3;

/** The most memory that lull has held, in MB, as it tells on its way out. */
const memoryProbe = `process.on('exit', () =>
  require('node:fs').appendFileSync('memory', process.resourceUsage().maxRSS / 1024 + '\\n'))`;

async function measure([shape, count, bytes]) {
  const machine = new Machine();
  try {
    for (const tree of ['candidate', 'target'])
      for (let number = 0; number < count; number++)
        truncateSync(machine.write(`${tree}/${Math.floor(number / 100)}/${number}.js`, `${tree} ${number}`), bytes);
    const [node, script] = selfCommand;
    const probe = machine.write('probe.cjs', memoryProbe);
    const deploy = (...args) => time(machine, [node, '--require', probe, script, 'deploy', ...args]);
    const samples = Array.from({ length: rounds }, (_, round) => [
      deploy('pin', 'candidate', 'target', '--out', 'pin.json'),
      deploy('apply', 'pin.json'),
      deploy('verify', String(2 * round + 1)),
      deploy('rollback', String(2 * round + 1)),
    ]);
    const times = samples[0].map((_, step) => `${(median(samples.map((each) => each[step])) / 1000).toFixed(2)} s`);
    const memory = Math.max(...machine.read('memory').split('\n').map(Number));
    const pinKiB = Math.ceil(statSync(join(machine.home, 'pin.json')).size / 1024);
    return [shape, ...times, `${memory.toFixed(0)} MB`, `${pinKiB.toLocaleString('en')} KiB`];
  } finally {
    await machine.remove();
  }
}

const rows = [];
for (const shape of shapes) rows.push(await measure(shape));
printTable(['Tree', 'pin', 'apply', 'verify', 'rollback', 'Peak memory', 'Pin file'], rows);
