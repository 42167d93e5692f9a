// One connection carries a process's queries and its LISTEN. Whenever it is in doubt, it is dropped and made anew.
import { Kysely, PostgresDialect, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import { codeOf } from '../base/errors.ts';
import { withoutPasswords } from '../base/text.ts';
import { now, timerMs } from '../base/time.ts';
import { type Driver, listenerPrefix } from './driver.ts';
import type { Db, Tables } from './schema.ts';

const deadlock = '40P01';
const deadlockTries = 8;
const reconnectMs = 500;

/** The server ends a transaction whose desk has frozen or lost its network, and so frees its locks. */
const abandonedMs = 15_000;

/** Other desks' rings add up to one in this time, so that a desk's load does not grow with the fleet's. */
const foreignRingGapMs = 250;

/** Calls `act` at once, but no sooner than `gapMs` after the last time. No timer runs unless a call is owed. */
function spaced(act: () => void, gapMs: number): () => void {
  let lastMs = Number.NEGATIVE_INFINITY;
  let owed = false;
  const pay = (): void => {
    [owed, lastMs] = [false, now().monotonicMs];
    act();
  };
  return () => {
    if (owed) return;
    owed = true;
    setTimeout(pay, timerMs(lastMs + gapMs - now().monotonicMs)).unref();
  };
}

/** SQLite keeps a NUL in text; PostgreSQL would refuse the whole transaction, every time that it is tried. */
function storable(value: unknown): unknown {
  return typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value;
}

/** After a query that got no answer, the connection may be inside a transaction that the next one would commit. */
function distrusting(client: pg.PoolClient): PostgresPoolClient {
  let lost: Error | undefined;
  const query = async (text: string, values: unknown[]): Promise<pg.QueryResult> => {
    if (lost) throw lost;
    return client.query(text, values.map(storable)).catch((error: Error) => {
      // Classes 08 and 57P are the server's last words on a connection.
      if (!(error instanceof pg.DatabaseError) || /^(08|57P|25P03)/.test(error.code ?? '')) lost = error;
      throw error;
    });
  };
  return { query, release: () => client.release(lost) } as unknown as PostgresPoolClient;
}

export function openPostgres(url: string, desk: string, patienceMs: number): Driver {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    max: 1,
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: patienceMs,
    lock_timeout: patienceMs,
    query_timeout: 2 * patienceMs,
    idle_in_transaction_session_timeout: abandonedMs,
    // The kernel finds a server that went away in silence; no process wakes for it.
    keepAlive: true,
    keepAliveInitialDelayMillis: abandonedMs,
  });
  const connections = { connect: async () => distrusting(await pool.connect()), end: () => pool.end() };
  const db: Db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: connections }) });

  const listeners = new Set<() => void>();
  let reconnecting: NodeJS.Timeout | undefined;
  const tell = (): void => {
    for (const listener of listeners) listener();
  };
  const subscribe = (): Promise<unknown> =>
    pool.query(`listen lull; set application_name = ${pg.escapeLiteral(listenerPrefix + desk)}`);
  // Rings were missed meanwhile, so the listeners are told once the new connection listens.
  const resubscribeSoon = (): void => {
    clearTimeout(reconnecting);
    if (listeners.size > 0) reconnecting = setTimeout(() => subscribe().then(tell, resubscribeSoon), reconnectMs);
  };
  pool.on('error', () => {});
  const tellOfOthers = spaced(tell, foreignRingGapMs);
  const onRing = ({ payload }: pg.Notification): void => (payload === desk ? tell() : tellOfOthers());
  pool.on('connect', (client) => client.on('error', () => {}).on('notification', onRing));
  pool.on('remove', () => {
    resubscribeSoon();
    tell();
  });

  const lock: Driver['lock'] = async (tx, name) => {
    await sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`.execute(tx);
  };
  return {
    engine: 'postgres',
    db,
    location: withoutPasswords(url),
    lock,
    read: (work) => db.transaction().setIsolationLevel('repeatable read').setAccessMode('read only').execute(work),
    async write(name, work) {
      // Whatever the server's default, each statement must see what was committed while it waited for a lock.
      const transaction = db.transaction().setIsolationLevel('read committed');
      for (let tries = 1; ; tries++) {
        try {
          return await transaction.execute((tx) => lock(tx, name).then(() => work(tx)));
        } catch (error) {
          if (codeOf(error) !== deadlock || tries === deadlockTries) throw error;
        }
      }
    },
    async ring(tx) {
      await sql`select pg_notify('lull', ${desk})`.execute(tx);
    },
    async listen(listener) {
      listeners.add(listener);
      await subscribe().catch(resubscribeSoon);
    },
    async close() {
      listeners.clear();
      clearTimeout(reconnecting);
      await db.destroy();
    },
  };
}
