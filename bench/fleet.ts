// Usage: bash bench/run.sh fleet [batch] [workday] [claims]
import { cpus, loadavg } from 'node:os';
import { playWorkday } from '../test/fleet/workday.ts';
import { Machine } from '../test/support/machine.ts';
import { createPostgres } from '../test/support/postgres.ts';
import { batch } from './fleet-batch.ts';
import { claims } from './fleet-claims.ts';

async function workday() {
  const server = await createPostgres({ settings: { fsync: 'on' } });
  const desks = [new Machine(), new Machine(), new Machine()];
  try {
    for (const desk of desks) await desk.boot();
    const day = await playWorkday(server, desks, { notes: 300, seats: 4, lease: '10s' });
    console.log(day);
    if (day.mergedOnce !== 300 || Object.values(day.receipts).some(({ length }) => length !== 1)) process.exitCode = 1;
  } finally {
    for (const part of [...desks, server]) await part.remove();
  }
}

const parts = { batch, workday, claims };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);
const unknown = names.find((name) => !Object.hasOwn(parts, name));
if (unknown) throw new Error(`There is no part ${unknown}. Choose from: ${Object.keys(parts).join(', ')}.`);
for (const name of names) {
  console.log(`${name}: ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)} before it\n`);
  await parts[name]();
}
