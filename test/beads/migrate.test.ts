import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { withServer } from '../../src/beads/server.ts';
import { readSettings } from '../../src/beads/settings.ts';
import { proveRestore, takeSnapshot } from '../../src/beads/snapshot.ts';
import { fileNote, promptsOf, untilNote } from '../support/factory.ts';
import { editMetadata, metadataOf, metadataPath, rightId, wrongId } from './project.ts';
import { openBeadsFactory, openProject, useServer } from './support.ts';
import { Tripwire } from './tripwire.ts';

const server = useServer();
const migrate = ['beads', 'migrate-identity', 'als', '--id', rightId];

async function withoutIdentity() {
  const als = await openProject(server);
  await als.init();
  await als.fill(5);
  await als.setServerId(null);
  return als;
}

function connected(als, work) {
  const { context } = als.desk;
  return withServer(readSettings(context, context.config().tools.get('als')), work);
}

test('151 issues with no identity are refused by provision, staging and repair, and then migrate', async () => {
  const als = await openBeadsFactory(server);
  const { desk } = als;
  await desk.json(...als.provision);
  const note = await fileNote(desk);
  await als.fill(150);
  await als.setServerId(null);
  const written = async () => [await als.checksums(), desk.read(`als/${metadataPath}`)];
  const before = await written();

  const why = expect.stringContaining('holds 151 issues but no identity');
  expect(await desk.lull(...als.provision)).toMatchObject({ exitCode: 4, stderr: why });
  expect(await desk.lull(...als.provision, '--rebind')).toMatchObject({ exitCode: 4, stderr: why });
  expect(await als.repair('--apply')).toMatchObject({ exitCode: 4, stderr: why });
  expect((await als.doctor()).clones).toMatchObject([{ serverId: null, issues: 151, findings: ['missing-server-id'] }]);
  await desk.json('start');
  await expect.poll(() => desk.json('beads', 'outbox')).toMatchObject([{ note: note.id, lastError: why }]);
  expect(existsSync(join(desk.paths.state, 'worktrees'))).toBe(false);
  expect(promptsOf(desk)).toEqual([]);
  expect(await desk.lull(...migrate, '--apply')).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('the factory is on'),
  });
  await desk.json('stop', '--force');
  const preview = await desk.json(...migrate);
  expect(preview).toMatchObject({ applied: false, issues: 151, writers: [], clones: [{ action: 'rewrite' }] });
  expect(existsSync(preview.evidence)).toBe(false);
  expect(await written()).toEqual(before);

  const { snapshot, evidence } = await desk.json(...migrate, '--apply');
  expect([await als.serverId(), metadataOf(als.path).project_id]).toEqual([rightId, rightId]);
  expect(await als.checksums()).toEqual({ ...before[0], metadata: expect.anything() });
  expect(await als.countIn(als.path)).toBe(151);
  expect(JSON.parse(readFileSync(evidence, 'utf8'))).toMatchObject({
    before: { server: { id: null, tables: { issues: { rows: 151 } } }, clones: [{ path: als.path, serverId: null }] },
    restoredAt: expect.any(String),
    after: { clones: [{ localId: rightId, findings: [] }] },
  });

  const copy = await server.createDatabase();
  const client = ['--no-defaults', `--socket=${server.socket}`, '--user=root', copy];
  await desk.run('mariadb', client, { inputFile: snapshot, reject: true });
  expect(await server.checksums(copy)).toEqual({ ...before[0], dolt_ignore: 0 });
  expect(statSync(snapshot).mode & 0o777).toBe(0o600);

  await desk.json('start');
  await untilNote(desk, note.id, 'merged');
});

test('the privileges that the manual lists are enough', async () => {
  const als = await withoutIdentity();
  const manual = readFileSync(new URL('../../docs/beads.md', import.meta.url), 'utf8');
  const grant = /^GRANT .* ON als\.\* TO migrator;$/m.exec(manual)[0];
  await server.query(`create user migrator; ${grant.replace('als.', `${als.database}.`)}`);
  editMetadata(als.path, { dolt_server_user: 'migrator' });
  await als.desk.json(...migrate, '--apply');
  expect(await als.serverId()).toBe(rightId);
});

test('an open connection, or a write during the snapshot, refuses the migration', async () => {
  const als = await withoutIdentity();
  const client = await server.connect(als.database);
  expect(await als.desk.lull(...migrate, '--apply')).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining(`connection ${client.threadId} `),
  });
  await client.end();

  // This writer is connected to no database, so only its changes show it.
  const writer = await server.connect();
  const timer = setInterval(() => writer.query(`update ${als.database}.issues set priority = priority + 1`), 50);
  const { exitCode, stderr } = await als.desk.lull(...migrate, '--apply');
  clearInterval(timer);
  await writer.end();
  expect([exitCode, stderr]).toEqual([4, expect.stringContaining('issues changed just now')]);
  expect(await als.serverId()).toBeNull();
});

test('a migration that is killed at any stage is finished by running it again', async () => {
  const als = await withoutIdentity();
  const { desk } = als;
  const tripwire = await new Tripwire(server).open();
  onTestFinished(() => tripwire.close());
  desk.env.BEADS_DOLT_SERVER_PORT = String(tripwire.port);
  for (const stage of [
    'show create table `labels`',
    'INTO `lull_restored_issues`',
    'into metadata',
    'dolt_commit',
    'select * from',
  ]) {
    const { killed } = await tripwire.run(desk, [...migrate, '--apply'], (text) => text.includes(stage));
    expect(killed, stage).toBe(true);
  }
  const { resumed, evidence } = await desk.json(...migrate, '--apply');
  expect(resumed).toBe(true);
  expect(JSON.parse(readFileSync(evidence, 'utf8'))).toMatchObject({
    before: { server: { id: null, issues: 5 } },
    after: { clones: [{ localId: rightId, serverId: rightId }] },
  });
});

test('an identity is never replaced, and must be a UUID', async () => {
  const als = await withoutIdentity();
  await als.setServerId(wrongId);
  expect((await als.desk.lull(...migrate, '--apply')).exitCode).toBe(4);
  expect((await als.desk.lull('beads', 'migrate-identity', 'als', '--id', "x'); --", '--apply')).exitCode).toBe(2);
  expect(await als.serverId()).toBe(wrongId);
});

test('a snapshot restores any text and any bytes, and one that is damaged fails its proof', async () => {
  const als = await openProject(server);
  als.desk.write('als/.beads/dolt-server.port', String(server.port));
  als.desk.write(`als/${metadataPath}`, JSON.stringify({ dolt_database: als.database }));
  await als.sql('create table things (words text, bytes blob, at datetime(6), amount double)');
  const file = join(als.desk.home, 'snapshot.sql');
  const words = fc.string({
    unit: fc.oneof(fc.constantFrom(...";\n\r\0\\'`?\u2028"), fc.string({ unit: 'binary', maxLength: 1 })),
  });
  const row = fc.tuple(
    fc.option(words),
    fc.uint8Array().map(Buffer.from),
    fc.constant('2026-03-29 02:30:00.000001'),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
  );
  await als.sql('insert into things values ?', [[['marker', null, null, null], ...fc.sample(row, 300)]]);

  const digests = await connected(als, (connection) => takeSnapshot(connection, file));
  expect(digests.things.rows).toBe(301);
  await connected(als, (connection) => proveRestore(connection, file, digests));
  writeFileSync(file, readFileSync(file, 'utf8').replace('marker', 'marked'));
  await expect(connected(als, (connection) => proveRestore(connection, file, digests))).rejects.toThrow(
    'things came back different',
  );
});
