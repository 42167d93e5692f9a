import { linkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, exitCodes, LullError, messageOf } from '../base/errors.ts';
import { readText, writeText } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import { withoutPasswords } from '../base/text.ts';
import { renewLease } from '../fleet/lease.ts';
import type { Driver } from './driver.ts';
import { checkFormat, migrate } from './migrate.ts';
import type { Db } from './schema.ts';

/** The catalog as one desk sees it. Inside `read` and `write`, use only `tx`, and wait for nothing but SQL. */
export class Catalog {
  readonly driver: Driver;
  /** This desk's id, which its rows carry. It outlasts a change of the desk's name. */
  readonly desk: string;

  constructor(driver: Driver, desk: string) {
    this.driver = driver;
    this.desk = desk;
  }

  read<T>(work: (tx: Db) => Promise<T>): Promise<T> {
    return explained(this.driver.location, this.driver.read(work));
  }

  /**
   * One transaction, exclusive among this desk's writers. It wakes every service, so a service must write only when a
   * read has shown something to do; `quiet` is for a change that no service acts on. `work` may be run twice.
   */
  write<T>(work: (tx: Db) => Promise<T>, { quiet = false } = {}): Promise<T> {
    const ringing = async (tx: Db): Promise<T> => {
      await checkFormat(tx, this.driver);
      const result = await work(tx);
      // In the same transaction, so that no claim is ever seen with the old lease of a desk that was quiet.
      if (this.driver.engine === 'postgres') await renewLease(tx, this.desk);
      if (!quiet) await this.driver.ring(tx, this.desk);
      return result;
    };
    return explained(this.driver.location, this.driver.write(this.desk, ringing));
  }

  /** For a write that changes another desk's run or goal: it keeps that desk's writers out, and wakes it afterwards. */
  async lockDesk(tx: Db, desk: string): Promise<void> {
    await this.driver.lock(tx, desk);
    await this.driver.ring(tx, desk);
  }
}

/** The catalog is at fault, and not the work that needed it. */
export class CatalogError extends LullError {}

async function explained<T>(location: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof LullError) throw error;
    const why = withoutPasswords(messageOf(error));
    const message = `Cannot use the catalog at ${location}: ${why}. Try again, or run "lull doctor".`;
    throw new CatalogError(exitCodes.failed, message, error);
  }
}

async function deskId(paths: Paths): Promise<string> {
  const file = join(paths.state, 'desk-id');
  if (readText(file) === undefined) {
    const draft = `${file}.${process.pid}`;
    await writeText(draft, crypto.randomUUID());
    try {
      // Unlike a rename, a link fails if another first command got there before.
      linkSync(draft, file);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    } finally {
      rmSync(draft);
    }
  }
  return (readText(file) ?? '').trim();
}

/** `patienceMs` is how long to wait for a lock or a connection. */
export function openCatalog(paths: Paths, url: string | undefined, patienceMs: number): Promise<Catalog> {
  const open = async (): Promise<Catalog> => {
    const desk = await deskId(paths);
    const driver = url
      ? (await import('./postgres.ts')).openPostgres(url, desk, patienceMs)
      : (await import('./sqlite.ts')).openSqlite(paths.catalog, patienceMs);
    try {
      await migrate(driver);
    } catch (error) {
      await driver.close();
      throw error;
    }
    return new Catalog(driver, desk);
  };
  return explained(url ? withoutPasswords(url) : paths.catalog, open());
}
