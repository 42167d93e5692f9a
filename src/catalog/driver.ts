import type { Engine } from './migrations/columns.ts';
import type { Db } from './schema.ts';

/** With the desk's id, how a listening connection shows in `pg_stat_activity`. */
export const listenerPrefix = 'lull desk ';

/** All that differs between the engines. */
export interface Driver {
  engine: Engine;
  db: Db;
  /** The file or the server, for messages; without a password. */
  location: string;
  /** One consistent view. */
  read<T>(work: (tx: Db) => Promise<T>): Promise<T>;
  /** A transaction that excludes every other one with the same `lock`. After a deadlock, `work` is run again. */
  write<T>(lock: string, work: (tx: Db) => Promise<T>): Promise<T>;
  /** Takes a further lock, until the write `tx` ends. */
  lock(tx: Db, name: string): Promise<void>;
  /** Wakes the listeners about a change on `desk` when `tx` commits, even if this process dies right then. */
  ring(tx: Db, desk: string): Promise<void>;
  /** Calls `listener` after each ring, and whenever one may have been missed. `ownOnly` leaves other desks' out. */
  listen(listener: () => void, options?: { ownOnly?: boolean }): Promise<void>;
  close(): Promise<void>;
}
