// A throwaway MariaDB on loopback that the real bd takes for a Dolt server. Dolt's version control does nothing here.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import mysql from 'mysql2/promise';
import { sleep } from '../../src/base/time.ts';

const throwaway = ['--innodb-flush-log-at-trx-commit=2', '--debug-no-sync', '--innodb-log-file-size=8M'];

async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as { port: number };
  await once(listener.close(), 'close');
  return port;
}

export class SqlServer {
  root = mkdtempSync(join(tmpdir(), 'lull-sql-'));
  socket = join(this.root, 'socket');
  data = `--datadir=${join(this.root, 'data')}`;
  port = 0;
  process;
  #databases = 0;

  async create() {
    // bd calls DOLT_COMMIT with two arguments or four, and MariaDB cannot overload a procedure. bd forgives an error
    // that says "nothing to commit", so a second language words the error about the number of arguments that way.
    const messages = readFileSync('/usr/share/mysql/english/errmsg.sys', 'latin1');
    const reworded = messages.replace('Incorrect number of arguments for', 'nothing to commit; arguments for ');
    for (const [language, text] of Object.entries({ english: messages, german: reworded })) {
      mkdirSync(join(this.root, language));
      writeFileSync(join(this.root, language, 'errmsg.sys'), text, 'latin1');
    }
    const accounts = ['--auth-root-authentication-method=normal', '--skip-test-db'];
    await execa('mariadb-install-db', ['--no-defaults', this.data, ...accounts, ...throwaway]);
    this.port = await freePort();
    await this.start();
  }

  async start() {
    const place = [`--user=${userInfo().username}`, this.data, `--socket=${this.socket}`];
    const address = ['--bind-address=127.0.0.1', `--port=${this.port}`, '--skip-name-resolve'];
    const language = [`--lc-messages-dir=${this.root}`, '--lc-messages=de_DE', '--character-set-server=utf8mb4'];
    const log = join(this.root, 'log');
    const args = ['--no-defaults', ...place, ...address, ...language, ...throwaway, `--log-error=${log}`];
    this.process = spawn('/usr/sbin/mariadbd', args, { stdio: 'ignore' });
    while (!(await this.query('select 1').catch(() => undefined))) {
      if (this.process.exitCode !== null) throw new Error(`MariaDB did not start: ${readFileSync(log, 'utf8')}`);
      await sleep(50);
    }
  }

  async stop(signal = 'SIGTERM') {
    const server = this.process;
    this.process = undefined;
    if (server?.exitCode === null) await Promise.all([once(server, 'exit'), server.kill(signal)]);
  }

  async remove() {
    await this.stop('SIGKILL');
    rmSync(this.root, { recursive: true, force: true });
    // bd keeps its count of failed connections there, whatever TMPDIR says.
    rmSync(`/tmp/beads-dolt-circuit-127-0-0-1-${this.port}.json`, { force: true });
  }

  connect(database = undefined) {
    return mysql.createConnection({ socketPath: this.socket, user: 'root', database, multipleStatements: true });
  }

  async query(sql, values = undefined, database = undefined): Promise<mysql.RowDataPacket[]> {
    const connection = await this.connect(database);
    try {
      return (await connection.query<mysql.RowDataPacket[]>(sql, values))[0];
    } finally {
      await connection.end();
    }
  }

  /** Returns the name of a database that has nothing but the stand-ins for Dolt. */
  async createDatabase(name = `als_${++this.#databases}`) {
    await this.query(`create database ${name}; use ${name};
      create table dolt_ignore (pattern varchar(255) primary key, ignored boolean);
      create table dolt_status (table_name varchar(255), staged boolean, status varchar(32));
      create procedure dolt_add(a text) do 0;
      create procedure dolt_commit(a text, b text) do 0`);
    return name;
  }

  /** Changes whenever a table or a row of the database does. */
  async checksums(database) {
    const tables = await this.query(`show full tables where table_type = 'BASE TABLE'`, undefined, database);
    const names = tables.map((row) => Object.values(row)[0]);
    const sums = await this.query(`checksum table ${names.join(', ')}`, undefined, database);
    return Object.fromEntries(sums.map(({ Checksum }, index) => [names[index], Checksum]));
  }
}
