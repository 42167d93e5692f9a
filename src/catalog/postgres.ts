// One connection carries a process's queries and its LISTEN.
import { Kysely, sql } from 'kysely';
import pg from 'pg';
import { codeOf } from '../base/errors.ts';
import { withoutPasswords } from '../base/text.ts';
import { now, timerMs } from '../base/time.ts';
import { type Driver, listenerPrefix } from './driver.ts';
import { dialectOn, openPool } from './postgres-connection.ts';
import type { Db, Tables } from './schema.ts';

const deadlock = '40P01';
const deadlockTries = 8;
const reconnectMs = 500;

/** By default, the server keeps the connections of a desk that lost its power for two hours. */
const serverKeepAlive = 'set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3';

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

export function openPostgres(url: string, desk: string, patienceMs: number): Driver {
  const pool = openPool(url, patienceMs);
  const db: Db = new Kysely<Tables>({ dialect: dialectOn(pool) });

  const listeners = new Map<() => void, { ownOnly?: boolean }>();
  let reconnecting: NodeJS.Timeout | undefined;
  const tell = (): void => {
    for (const listener of listeners.keys()) listener();
  };
  const subscribe = (): Promise<unknown> =>
    pool.query(`listen lull; set application_name = ${pg.escapeLiteral(listenerPrefix + desk)}; ${serverKeepAlive}`);
  // Rings were missed meanwhile, so the listeners are told once the new connection listens.
  const resubscribeSoon = (): void => {
    clearTimeout(reconnecting);
    if (listeners.size > 0) reconnecting = setTimeout(() => subscribe().then(tell, resubscribeSoon), reconnectMs);
  };
  pool.on('error', () => {});
  const tellOfOthers = spaced(() => {
    for (const [listener, { ownOnly }] of listeners) if (!ownOnly) listener();
  }, foreignRingGapMs);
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
    async ring(tx, changed) {
      await sql`select pg_notify('lull', ${changed})`.execute(tx);
    },
    async listen(listener, options = {}) {
      listeners.set(listener, options);
      await subscribe().catch(resubscribeSoon);
    },
    async close() {
      listeners.clear();
      clearTimeout(reconnecting);
      await db.destroy();
    },
  };
}
