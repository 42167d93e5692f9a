import type { Kysely } from 'kysely';
import { codeOf, refused } from '../base/errors.ts';
import type { Driver } from './driver.ts';
import { migrations } from './migrations/index.ts';
import type { Db } from './schema.ts';

async function versionOf(db: Db): Promise<number> {
  return (await db.selectFrom('schema_version').select('version').executeTakeFirst())?.version ?? 0;
}

function isCurrent(version: number, driver: Driver): boolean {
  if (version <= migrations.length) return version === migrations.length;
  throw refused(
    `The catalog at ${driver.location} has format ${version}, from a newer lull; this one reads up to ` +
      `${migrations.length}. It was left as it is. Upgrade lull.`,
  );
}

/** Another desk, or an upgrade on this one, may have migrated the catalog since it was opened. */
export async function checkFormat(tx: Db, driver: Driver): Promise<void> {
  isCurrent(await versionOf(tx), driver);
}

/** Brings the catalog to the current format, in one transaction. Kysely's Migrator has no lock for SQLite. */
export async function migrate(driver: Driver): Promise<void> {
  const isMissingTable = (error: unknown): boolean => codeOf(error) === '42P01' || /no such table/.test(String(error));
  const found = await versionOf(driver.db).catch((error: unknown) =>
    isMissingTable(error) ? 0 : Promise.reject(error),
  );
  if (isCurrent(found, driver)) return;
  await driver.write('migration', async (tx) => {
    await tx.schema.createTable('schema_version').ifNotExists().addColumn('version', 'integer').execute();
    const version = await versionOf(tx);
    if (isCurrent(version, driver)) return;
    for (const migration of migrations.slice(version)) await migration(tx as Kysely<unknown>, driver.engine);
    await tx.deleteFrom('schema_version').execute();
    await tx.insertInto('schema_version').values({ version: migrations.length }).execute();
  });
}
