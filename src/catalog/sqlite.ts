import { appendFileSync, existsSync, type FSWatcher, utimesSync, watch } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import {
  CompiledQuery,
  type DatabaseConnection,
  Kysely,
  SqliteDialect,
  SqliteDriver,
  type TransactionSettings,
} from 'kysely';
import { codeOf } from '../base/errors.ts';
import { makePrivateDir } from '../base/files.ts';
import { now, sleep } from '../base/time.ts';
import type { Driver } from './driver.ts';
import type { Db, Tables } from './schema.ts';

/** Takes the write lock as a transaction begins: taken later, it can fail at once instead of waiting. */
class EagerLockDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection, settings?: TransactionSettings): Promise<void> {
    await connection.executeQuery(
      CompiledQuery.raw(settings?.accessMode === 'read only' ? 'begin' : 'begin immediate'),
    );
  }

  /** After some errors, such as a full disk, SQLite has rolled back already; a second try would hide that error. */
  override rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    return super.rollbackTransaction(connection).catch(() => {});
  }
}

/** When two first commands switch a new file to WAL at once, SQLite refuses one of them without waiting. */
async function configure(database: Database.Database, untilMs: number): Promise<void> {
  try {
    database.exec('pragma journal_mode = wal; pragma synchronous = full');
  } catch (error) {
    if (codeOf(error) !== 'SQLITE_BUSY' || now().monotonicMs >= untilMs) throw error;
    await sleep(5).then(() => configure(database, untilMs));
  }
}

export function memoryDatabase(): Kysely<unknown> {
  return new Kysely({ dialect: new SqliteDialect({ database: new Database(':memory:') }) });
}

export function openSqlite(folder: string, patienceMs: number): Driver {
  const file = join(folder, 'catalog.db');
  const bell = join(folder, 'bell');
  if (!existsSync(bell) || !existsSync(file)) {
    makePrivateDir(folder);
    for (const path of [file, bell]) appendFileSync(path, '', { mode: 0o600 });
  }
  const database = new Database(file, { timeout: patienceMs });
  // SQLite's own knows only ASCII, so a search would find less than on PostgreSQL.
  database.function('lower', { deterministic: true }, (text: string | null) => text?.toLowerCase() ?? null);
  const dialect = new SqliteDialect({ database });
  dialect.createDriver = (): SqliteDriver =>
    new EagerLockDriver({
      database,
      onCreateConnection: () => configure(database, now().monotonicMs + patienceMs),
    });
  const db: Db = new Kysely<Tables>({ dialect });
  const watchers: FSWatcher[] = [];

  return {
    engine: 'sqlite',
    db,
    location: file,
    read: (work) => db.transaction().setAccessMode('read only').execute(work),
    write: (_lock, work) => db.transaction().execute(work),
    // A writer has the whole file.
    lock: async () => {},
    // A change of time needs no disk space.
    ring: async () => utimesSync(bell, new Date(), new Date()),
    async listen(listener) {
      // The bell rings before the commit. Passing through the write lock waits for that commit.
      const afterCommit = (): void =>
        void db
          .transaction()
          .execute(async () => {})
          .then(listener, listener);
      watchers.push(watch(bell, afterCommit));
    },
    async close() {
      for (const watcher of watchers) watcher.close();
      await db.destroy();
    },
  };
}
