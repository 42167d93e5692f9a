import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { nextNumber } from '../../src/catalog/counters.ts';
import { migrations } from '../../src/catalog/migrations/index.ts';
import { Context } from '../../src/context.ts';
import { addNote } from '../../src/notes/file.ts';
import { insertNote } from '../../src/notes/insert.ts';
import { listNotes } from '../../src/notes/query.ts';
import { openDesk } from '../support/desk.ts';
import { fileNote } from '../support/factory.ts';
import { sharePostgres, startPostgres } from '../support/postgres.ts';
import { contentsOf, engines, openCatalogDesk } from './support.ts';

const database = sharePostgres();

describe.each(engines)('on %s', (engine) => {
  test('first commands that race make one catalog, and each note gets its own id', async () => {
    const desk = await openCatalogDesk(engine, database);
    const notes = await Promise.all(Array.from({ length: 6 }, () => fileNote(desk)));
    expect(notes.map(({ id }) => id).sort()).toEqual([1, 2, 3, 4, 5, 6].map((number) => `als-${number}`));
  });

  test('a write that fails leaves nothing', async () => {
    const catalog = await (await openCatalogDesk(engine, database)).context.catalog();
    const failing = catalog.write((tx) => nextNumber(tx, 'a').then(() => Promise.reject(new Error('no luck'))));
    await expect(failing).rejects.toThrow('no luck');
    expect(await catalog.write((tx) => nextNumber(tx, 'a'))).toBe(1);
  });

  test("a listener is woken by another process's write, and finds it committed", async () => {
    const desk = await openCatalogDesk(engine, database);
    const seen = [];
    await (await desk.context.catalog()).driver.listen(async () => seen.push((await listNotes(desk.context)).length));
    await fileNote(desk);
    await expect.poll(() => seen.at(-1)).toBe(1);
  });

  test('text with a NUL in it, as a tool may print it, does not fail the write', async () => {
    const desk = await openCatalogDesk(engine, database);
    const note = {
      tool: 'als',
      kind: 'bug-report',
      title: 'a\0b',
      body: '',
      topic: null,
      state: 'queued',
      priority: 2,
    };
    await (await desk.context.catalog()).write((tx) => insertNote(tx, note));
    expect(await listNotes(desk.context)).toMatchObject([{ title: expect.stringMatching(/^a.b$/) }]);
  });

  test('a catalog from a newer lull is refused and left as it is, also by a process that had it open', async () => {
    const desk = await openCatalogDesk(engine, database);
    await fileNote(desk);
    const { db } = (await desk.context.catalog()).driver;
    const setFormat = (version) => db.updateTable('schema_version').set({ version }).execute();
    const before = await contentsOf(desk);
    await setFormat(migrations.length + 1);
    const bytes = () => engine === 'sqlite' && readFileSync(join(desk.paths.catalog, 'catalog.db-wal'), 'base64');
    const stored = bytes();

    for (const line of ['tool als bug-report Fault', 'note list', 'catalog export']) {
      const refusal = { exitCode: 4, stdout: '', stderr: expect.stringMatching(/from a newer lull.*Upgrade lull/) };
      expect(await desk.lull(...line.split(' '))).toMatchObject(refusal);
    }
    await expect(addNote(desk.context, 'A remark')).rejects.toThrow('newer lull');
    expect(bytes()).toBe(stored);
    expect(await db.selectFrom('schema_version').selectAll().execute()).toEqual([{ version: migrations.length + 1 }]);
    expect(await contentsOf(desk)).toEqual(before);
  });
});

test('a first command waits for another that is just making the SQLite file', async () => {
  const desk = await openCatalogDesk('sqlite');
  const other = new Database(desk.write('.local/state/lull/catalog/catalog.db', ''));
  onTestFinished(() => other.close());
  other.exec('begin immediate');
  const [note] = await Promise.all([addNote(desk.context, 'A remark'), sleep(500).then(() => other.exec('commit'))]);
  expect(note.id).toBe('note-1');
});

test('a role with a password in ~/.pgpass and no name in the URL is the login name, with no $USER', async () => {
  const { username } = userInfo();
  const server = await startPostgres();
  await server.query(`create role "${username}" login password 'hunter2'`);
  await server.query(`create database fleet owner "${username}"`);
  const [{ hba_file }] = await server.query('show hba_file');
  writeFileSync(hba_file, 'host all all 127.0.0.1/32 scram-sha-256\n');
  await server.stop();
  await server.start();
  const desk = await openDesk({ manager: false, config: `[catalog]\nurl = postgres://127.0.0.1:${server.port}/fleet` });
  expect(await desk.lull('note', 'list')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('~/.pgpass') });
  desk.write('.pgpass', `127.0.0.1:${server.port}:fleet:${username}:hunter2\n`, 0o600);
  expect(await desk.lull('note', 'add', 'A remark')).toMatchObject({ exitCode: 0, stderr: '' });
});

test('a server that is not there is named, without the password', async () => {
  const url = new URL(await database());
  url.password = 'hunter2';
  url.pathname = '/missing';
  const desk = await openDesk({ manager: false, config: `[catalog]\nurl = ${url}` });
  const { exitCode, stderr } = await desk.lull('note', 'list');
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/Cannot use the catalog at postgres:\/\/lull:\*\*\*@.*"missing" does not exist/);
  expect(stderr).not.toContain('hunter2');
});

test('a network that goes silent in a write fails that write whole, and the next one has a new connection', async () => {
  const url = new URL(await database());
  const serverPort = Number(url.port);
  const sockets = [];
  const relay = createServer((near) => {
    const far = connect(serverPort, '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void relay.close());
  url.port = relay.address().port;
  const desk = await openDesk({ manager: false, config: `[catalog]\nurl = ${url}` });
  desk.context.patienceMs = 2000;
  const catalog = await desk.context.catalog();

  const silenced = catalog.write(async (tx) => {
    await nextNumber(tx, 'a');
    for (const socket of sockets) socket.unpipe();
  });
  await expect(silenced).rejects.toThrow(/Cannot use the catalog.*timeout/);
  for (const socket of sockets) socket.destroy();
  expect(await catalog.write((tx) => nextNumber(tx, 'a'))).toBe(1);
});

test('two writes that deadlock on PostgreSQL both go through', async () => {
  const desk = await openCatalogDesk('postgres', database);
  const other = new Context({ ...desk.env, XDG_STATE_HOME: join(desk.home, 'other') });
  onTestFinished(() => other.close());
  const catalogs = [await desk.context.catalog(), await other.catalog()];
  let begun = 0;
  const cross = (catalog, index) =>
    catalog.write(async (tx) => {
      begun++;
      await expect.poll(() => begun).toBeGreaterThan(1);
      await catalog.lockDesk(tx, catalogs[1 - index].desk);
      return nextNumber(tx, 'a');
    });
  expect((await Promise.all(catalogs.map(cross))).sort()).toEqual([1, 2]);
  expect(begun).toBeGreaterThan(2);
});
