// A throwaway PostgreSQL on loopback, from Debian's package.
import { chownSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';

function freePort() {
  return new Promise((resolve) => {
    const server = createServer().listen(0, '127.0.0.1', () => {
      const { port } = server.address();
      server.close(() => resolve(port));
    });
  });
}

/** The server refuses to run as root. */
function serverUser() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execaSync('id', [flag, 'postgres']).stdout);
  return { uid: id('-u'), gid: id('-g') };
}

/** For a caller that is no test, or that shares one server among tests: it must call `remove`. */
export async function createPostgres({ settings = {} } = {}) {
  const version = Math.max(...readdirSync('/usr/lib/postgresql').map(Number));
  const root = mkdtempSync(join(tmpdir(), 'lull-postgres-'));
  const data = join(root, 'data');
  const user = serverUser();
  if (user.uid) chownSync(root, user.uid, user.gid);
  const run = (program, ...args) =>
    execa(`/usr/lib/postgresql/${version}/bin/${program}`, ['-D', data, ...args], { ...user, cwd: root });
  const port = await freePort();
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: root, fsync: 'off', ...settings };
  const options = Object.entries(all).map(([key, value]) => `-c ${key}=${value}`);
  let databases = 0;

  const server = {
    url: `postgres://lull@127.0.0.1:${port}/postgres`,
    port,
    start: () => run('pg_ctl', 'start', '--wait', '--log', join(root, 'log'), '-o', options.join(' ')),
    /** `immediate` is a crash: the next start recovers from the log. */
    stop: (mode = 'fast') => run('pg_ctl', 'stop', '--wait', '--mode', mode),
    /** Returns the rows. */
    async query(text, values = [], url = server.url) {
      const client = new pg.Client(url);
      await client.connect();
      return (await client.query(text, values).finally(() => client.end())).rows;
    },
    /** Makes another, empty database, and returns its URL. */
    async database() {
      const name = `lull${++databases}`;
      await server.query(`create database ${name}`);
      return server.url.replace(/postgres$/, name);
    },
    async remove() {
      await server.stop('immediate').catch(() => {});
      rmSync(root, { recursive: true, force: true });
    },
  };
  try {
    await run('initdb', '--username=lull', '--auth=trust', '--encoding=UTF8', '--locale=C.UTF-8', '--no-sync');
    await server.start();
  } catch (error) {
    await server.remove();
    throw error;
  }
  return server;
}

/** A running server that is removed when the test ends. Start it before the desks that use it, so that it outlives them. */
export async function startPostgres(options = {}) {
  const server = await createPostgres(options);
  onTestFinished(() => server.remove());
  return server;
}

/** One server for all the tests of a file. Returns a function that makes an empty database on it, and gives its URL. */
export function sharePostgres() {
  let server = null;
  beforeAll(async () => {
    server = await createPostgres();
  });
  afterAll(() => server?.remove());
  return () => server.database();
}
