// Usage: npm run bench -- [--rounds N] [PART...]. docs/benchmark.md has the method.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { latency } from './latency.ts';
import { commands, launch, quiet } from './peers.ts';
import { scale } from './scale.ts';
import { stopping } from './stopping.ts';

const parts = { commands, launch, stopping, latency, scale: (rounds) => scale(Math.ceil(rounds / 3)), quiet };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '15' } },
});
const unknown = positionals.find((name) => !(name in parts));
if (unknown) throw new Error(`There is no part ${unknown}. The parts are: ${Object.keys(parts).join(', ')}.`);

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}; ${values.rounds} rounds\n`);
for (const name of positionals.length > 0 ? positionals : Object.keys(parts)) await parts[name](Number(values.rounds));
