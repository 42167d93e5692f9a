import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { withoutPasswords } from '../base/text.ts';
import type { Driver } from './driver.ts';
import type { Db, Tables } from './schema.ts';

export function openPostgres(url: string, patienceMs: number): Driver {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const settings = { connectionString: url, connectionTimeoutMillis: patienceMs, lock_timeout: patienceMs, types };
  const pool = new pg.Pool({ ...settings, max: 1, idleTimeoutMillis: 0 });
  pool.on('error', () => {});
  const db: Db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  const clients: pg.Client[] = [];

  return {
    engine: 'postgres',
    db,
    location: withoutPasswords(url),
    read: (work) => db.transaction().setIsolationLevel('repeatable read').setAccessMode('read only').execute(work),
    write: (lock, work) =>
      db.transaction().execute(async (tx) => {
        await sql`select pg_advisory_xact_lock(hashtextextended(${lock}, 0))`.execute(tx);
        return work(tx);
      }),
    async ring(tx) {
      await sql`notify lull`.execute(tx);
    },
    async listen(listener) {
      const client = new pg.Client(settings);
      clients.push(client);
      client.on('notification', listener).on('error', listener);
      await client.connect();
      await client.query('listen lull');
    },
    async close() {
      await Promise.all([db.destroy(), ...clients.map((client) => client.end())]);
    },
  };
}
