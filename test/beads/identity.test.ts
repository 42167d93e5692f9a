import { chmodSync, existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { storeIdentity } from '../../src/beads/identity.ts';
import { withServer } from '../../src/beads/server.ts';
import { readSettings } from '../../src/beads/settings.ts';
import { lullScript } from '../support/desk.ts';
import { fileNote } from '../support/factory.ts';
import { editMetadata, metadataOf, metadataPath, Project, rightId, wrongId } from './project.ts';
import { SqlServer } from './sql-server.ts';
import { openProject, useServer } from './support.ts';

const server = useServer();

async function provisioned() {
  const als = await openProject(server);
  await als.desk.json(...als.provision);
  return als;
}

test('an empty database gets an identity once, and bd then works in a clean repository', async () => {
  const als = await openProject(server);
  const first = await als.desk.json(...als.provision);
  expect(first).toMatchObject({ minted: true, issues: 0, id: await als.serverId() });
  expect(metadataOf(als.path).project_id).toBe(first.id);
  expect(statSync(join(als.path, metadataPath)).mode & 0o777).toBe(0o600);
  expect(await als.bd('create', 'By hand', '--silent')).toMatch(/^als-/);
  expect(await als.desk.json('beads', 'provision', 'als')).toMatchObject({ minted: false, issues: 1, id: first.id });
  expect(await als.desk.git(als.path, 'status', '--porcelain')).toBe('');
  expect(await als.doctor()).toMatchObject({
    exitCode: 0,
    clones: [{ tool: 'als', path: als.path, localId: first.id, serverId: first.id, issues: 1, findings: [] }],
  });
});

test('desks that provision one empty database at once all get the same identity', async () => {
  const als = await openProject(server);
  const desks = [als.desk];
  while (desks.length < 4) desks.push((await openProject(server)).desk);
  const results = await Promise.all(desks.map((desk) => desk.json(...als.provision)));
  expect(results.filter(({ minted }) => minted)).toHaveLength(1);
  expect(desks.map(({ home }) => metadataOf(join(home, 'als')).project_id)).toEqual(
    Array(4).fill(await als.serverId()),
  );
});

test('an issue that is filed between the look and the write prevents the minting', async () => {
  const als = await provisioned();
  await als.setServerId(null);
  const { context } = als.desk;
  await withServer(readSettings(context, context.config().tools.get('als')), async (connection) => {
    expect(await connection.facts()).toMatchObject({ isEmpty: true });
    await als.fill(1);
    await storeIdentity(connection, rightId, { onlyIfEmpty: true });
  });
  expect(await als.serverId()).toBeNull();
});

test("another program's database is not provisioned", async () => {
  const als = await openProject(server);
  await als.sql('create table customers (id int)');
  const before = await als.checksums();
  expect(await als.desk.lull(...als.provision)).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('other tables'),
  });
  expect(await als.checksums()).toEqual(before);
  expect(existsSync(join(als.path, '.beads'))).toBe(false);
});

test('repair changes the token alone, in a new file with the same mode, however the old one was saved', async () => {
  const als = await provisioned();
  const file = join(als.path, metadataPath);
  const metadata = { ...metadataOf(als.path), project_id: wrongId, custom: { kept: [1, 'ü'] } };
  als.desk.write(`als/${metadataPath}`, `\ufeff${JSON.stringify(metadata, null, 4).replaceAll('\n', '\r\n')}`);
  chmodSync(file, 0o664);
  const [{ ino }, before] = [statSync(file), await als.checksums()];
  expect((await als.desk.lull('beads', 'repair-identity', 'als', '--apply')).exitCode).toBe(2);
  expect((await als.repair('--apply')).exitCode).toBe(0);
  expect(metadataOf(als.path)).toEqual({ ...metadata, project_id: await als.serverId() });
  expect(statSync(file).mode & 0o777).toBe(0o664);
  expect(statSync(file).ino).not.toBe(ino);
  expect(await als.checksums()).toEqual(before);
});

test('repair recreates the file that a pull deleted, with the keys that it had', async () => {
  const als = await openProject(server);
  const { desk } = als;
  await als.init();
  editMetadata(als.path, { custom: 'kept' });
  await desk.git(als.path, 'commit', '--quiet', '--all', '--message', 'Set Beads up');
  const metadata = metadataOf(als.path);
  const other = join(desk.home, 'other');
  await desk.git(desk.home, 'clone', '--quiet', als.path, other);
  await desk.git(other, 'rm', '--quiet', '--cached', metadataPath);
  await desk.git(other, 'commit', '--quiet', '--message', 'Untrack the metadata file');
  await desk.git(als.path, 'pull', '--quiet', other, 'main');

  expect((await als.doctor()).clones).toMatchObject([
    { localId: null, serverId: metadata.project_id, findings: ['missing-local-id', 'unignored'] },
  ]);
  expect((await als.repair('--apply')).stdout).toContain('created');
  expect(metadataOf(als.path)).toEqual(metadata);
});

test('a metadata file with merge marks is named, and not overwritten', async () => {
  const als = await provisioned();
  const text = `<<<<<<< ours\n${als.desk.read(`als/${metadataPath}`)}=======\n`;
  const file = als.desk.write(`als/${metadataPath}`, text);
  expect((await als.doctor()).clones[0].findings).toContain('unreadable');
  expect(await als.repair('--apply')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(file) });
  expect(als.desk.read(`als/${metadataPath}`)).toBe(text);
});

test("a stale port file that leads to another project's server is named, and its identity is not adopted", async () => {
  const elsewhere = new SqlServer();
  onTestFinished(() => elsewhere.remove());
  await elsewhere.create();
  const als = await openProject(server);
  const stranger = new Project((await openProject(server)).desk, elsewhere, als.database);
  await elsewhere.createDatabase(als.database);
  await Promise.all([als.init(), stranger.init()]);
  await stranger.fill(3);
  const [id, before] = [await als.serverId(), await stranger.checksums()];

  // First on a desk that has never reached the right server, then on one that has.
  for (const _ of ['unbound', 'bound']) {
    const portFile = als.desk.write('als/.beads/dolt-server.port', `${elsewhere.port}\r\n`);
    const namesFile = expect.stringContaining(portFile);
    expect(await als.repair('--apply')).toMatchObject({ exitCode: 4, stderr: namesFile });
    expect(await als.desk.lull('beads', 'provision', 'als')).toMatchObject({ exitCode: 4, stderr: namesFile });
    expect(await fileNote(als.desk)).toMatchObject({ bead: null, owed: namesFile });
    expect((await als.doctor()).clones).toMatchObject([
      { source: portFile, findings: expect.arrayContaining(['wrong-server']) },
    ]);
    expect(metadataOf(als.path).project_id).toBe(id);
    als.desk.write('als/.beads/dolt-server.port', String(server.port));
    expect(await als.desk.json('beads', 'outbox', '--retry')).toEqual([]);
  }
  expect(await stranger.checksums()).toEqual(before);
  expect(await als.issues()).toHaveLength(2);
});

test("another project that has taken over the same address is not mistaken for the tool's", async () => {
  const als = await provisioned();
  const { project_id } = metadataOf(als.path);
  await server.query(`drop database ${als.database}`);
  await new Project((await openProject(server)).desk, server, await server.createDatabase(als.database)).init();
  expect(await als.repair('--apply')).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('dolt-server.port'),
  });
  expect(metadataOf(als.path).project_id).toBe(project_id);
});

test('a lost server is not started, and a lost database is neither created nor replaced by an empty one', async () => {
  const als = await provisioned();
  const { desk, database } = als;
  await fileNote(desk);
  await fileNote(desk);
  const { project_id } = metadataOf(als.path);
  desk.env.PATH = `${desk.home}/bin:${desk.env.PATH}`;
  desk.write('bin/dolt', '#!/bin/sh\ntouch "$HOME/started"\n', 0o755);
  await server.stop();
  expect(await fileNote(desk)).toMatchObject({ bead: null, owed: expect.stringContaining('ECONNREFUSED') });
  expect((await desk.lull(...als.provision)).exitCode).toBe(1);
  expect(await als.doctor()).toMatchObject({ exitCode: 1, clones: [{ issues: null, findings: ['unreachable'] }] });
  expect(desk.read('started')).toBeUndefined();

  await server.start();
  await server.query(`drop database ${database}`);
  expect((await desk.lull(...als.provision)).exitCode).toBe(4);
  expect((await desk.lull('beads', 'outbox', '--retry')).exitCode).toBe(1);
  expect(await server.query('show databases like ?', [database])).toEqual([]);

  await server.createDatabase(database);
  expect(await desk.lull(...als.provision)).toMatchObject({ exitCode: 4, stderr: expect.stringContaining('is empty') });
  expect(metadataOf(als.path).project_id).toBe(project_id);
  expect(await desk.json(...als.provision, '--rebind')).toMatchObject({ minted: true });
  expect(await desk.json('beads', 'outbox', '--retry')).toEqual([]);
});

test("with no metadata file, nothing is written to bd's default database or to any other", async () => {
  const als = await provisioned();
  const fallback = new Project((await openProject(server)).desk, server, await server.createDatabase('beads'));
  await fallback.init('other');
  rmSync(join(als.path, metadataPath));
  const before = [await fallback.checksums(), await als.checksums()];
  expect(await fileNote(als.desk)).toMatchObject({ bead: null, owed: expect.stringContaining('no Beads identity') });
  rmSync(join(als.desk.paths.state, 'beads'), { recursive: true });
  expect((await als.desk.lull('beads', 'outbox', '--retry')).exitCode).toBe(1);
  expect((await als.repair('--apply')).exitCode).toBe(4);
  expect([await fallback.checksums(), await als.checksums()]).toEqual(before);
});

test('doctor names a stray redirect file, and nothing is filed through it', async () => {
  const als = await provisioned();
  const redirect = als.desk.write('als/.beads/redirect', '# from a worktree\r\n../other/.beads\r\n');
  const { exitCode, stdout } = await als.desk.lull('beads', 'doctor', 'als');
  expect(exitCode).toBe(1);
  expect(stdout).toContain(`${redirect} sends bd to another workspace, ../other/.beads.`);
  expect(await fileNote(als.desk)).toMatchObject({ bead: null, owed: expect.stringContaining(redirect) });
  expect(await als.issues()).toEqual([]);
});

test("doctor says which setting chose the server, in bd's order", async () => {
  const als = await openProject(server);
  const { desk } = als;
  const { port } = server;
  const source = async (env = {}) => {
    const { stdout } = await desk.run(process.execPath, [lullScript, 'beads', 'doctor', '--json'], { env });
    expect(JSON.parse(stdout)).toMatchObject([{ issues: 0 }]);
    return JSON.parse(stdout)[0].source;
  };
  expect((await als.doctor()).clones[0].details.unreachable).toContain('No setting names the port');
  const metadata = JSON.stringify({ dolt_database: als.database, dolt_server_port: port });
  for (const [name, text] of [
    ['metadata.json', metadata],
    ['config.yaml', `# dolt.port: none\r\ndolt:\r\n  auto-start: false\r\n  port: "${port}"\r\n`],
    ['dolt-server.port', `${port}\n`],
  ]) {
    const file = desk.write(`als/.beads/${name}`, text);
    expect(await source()).toBe(file);
  }
  expect(await source({ BEADS_DOLT_SERVER_PORT: String(port) })).toBe('BEADS_DOLT_SERVER_PORT in the environment');
});

test('a password comes from the environment file, and stands in no output or file of lull', async () => {
  const als = await openProject(server, 'beads_environment_file = ~/beads.env');
  const { desk } = als;
  await server.query(`create user keeper identified by 'p#ss word'; grant all on ${als.database}.* to keeper`);
  desk.write('beads.env', 'BEADS_DOLT_PASSWORD=guess\n');
  expect((await desk.lull(...als.provision, '--user', 'keeper')).stderr).toContain('BEADS_DOLT_PASSWORD');
  desk.write('beads.env', 'BEADS_DOLT_PASSWORD="p#ss word"\r\n');
  await desk.json(...als.provision, '--user', 'keeper');
  expect((await fileNote(desk)).bead).toMatch(/^als-/);
  expect(JSON.stringify(await als.doctor())).not.toContain('ss word');
  expect((await desk.run('grep', ['-rl', 'ss word', desk.home])).stdout).toBe(join(desk.home, 'beads.env'));
});
