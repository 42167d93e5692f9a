// Usage: bash bench/run.sh beads [NOTES]. The outbox under kills and outages, then the commands' times by size.
import { deepStrictEqual } from 'node:assert';
import { parseArgs } from 'node:util';
import { fileUnderFire } from '../test/beads/ordeal.ts';
import { Project, rightId } from '../test/beads/project.ts';
import { SqlServer } from '../test/beads/sql-server.ts';
import { lullScript, Machine } from '../test/support/machine.ts';
import { median, time } from './measure.ts';

const notes = Number(parseArgs({ allowPositionals: true }).positionals[0] ?? 200);
const server = new SqlServer();

async function withProject(work) {
  const machine = new Machine();
  try {
    await machine.boot();
    machine.configure('[tool.als]\npath = ~/als\ngate = true\ntracker = beads\n');
    await machine.json('install');
    await machine.repository();
    return await work(new Project(machine, server, await server.createDatabase()));
  } finally {
    await machine.remove();
  }
}

async function timeCommands(als, issues) {
  const { desk } = als;
  const ms = (runs, ...args) =>
    Math.round(median(Array.from({ length: runs }, () => time(desk, [process.execPath, lullScript, ...args]))));
  await desk.json(...als.provision);
  await als.fill(issues);
  await als.sql("insert into labels select id, 'lull' from issues limit ?", [issues / 10]);
  const file = ms(5, 'tool', 'als', 'feature-request', 'A small change');
  const doctor = ms(5, 'beads', 'doctor');
  await desk.json('start');
  while ((await desk.json('note', 'list')).length < 5 + issues / 10);
  const status = ms(5, 'status');
  await desk.json('stop', '--force');
  await als.setServerId(null);
  const migrate = ms(1, 'beads', 'migrate-identity', 'als', '--id', rightId, '--apply');
  return { issues, file, doctor, status, migrate };
}

try {
  await server.create();
  if (notes > 0) {
    const outcome = await withProject((als) => fileUnderFire(als, notes));
    console.log(outcome);
    deepStrictEqual([outcome.notes, outcome.issues, outcome.matched, outcome.owed], [notes, notes, notes, 0]);
  }
  const rows = [];
  for (const issues of [100, 10_000]) rows.push(await withProject((als) => timeCommands(als, issues)));
  console.table(rows);
} finally {
  await server.remove();
}
