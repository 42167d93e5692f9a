// The fixtures are dumps of a catalog that lull wrote, on each engine, and its backup. They never change: a change of
// the format is a further migration, which must carry them along.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { sql } from 'kysely';
import pg from 'pg';
import { expect, test } from 'vitest';
import { fileNote } from '../support/factory.ts';
import { sharePostgres } from '../support/postgres.ts';
import { contentsOf, engines, openCatalogDesk } from './support.ts';

const database = sharePostgres();
const fixture = (kind) => join(import.meta.dirname, `fixtures/format-2.${kind}`);
const [header, ...elements] = JSON.parse(readFileSync(fixture('backup'), 'utf8'));

async function openOwner(engine) {
  const desk = await openCatalogDesk(engine, database);
  desk.write('.local/state/lull/desk-id', header.desk);
  return desk;
}

async function openStored(engine) {
  const desk = await openOwner(engine);
  const dump = readFileSync(fixture(`${engine}.sql`), 'utf8');
  if (engine === 'sqlite') new Database(desk.write('.local/state/lull/catalog/catalog.db', '')).exec(dump).close();
  else {
    const client = new pg.Client(desk.context.config().catalog.url);
    await client.connect();
    await client.query(dump).finally(() => client.end());
  }
  return desk;
}

async function layoutOf(desk) {
  const { db, engine } = (await desk.context.catalog()).driver;
  const indexes =
    engine === 'sqlite'
      ? sql`select sql from sqlite_master where type = 'index' order by 1`
      : sql`select indexdef from pg_indexes where schemaname = 'public' order by 1`;
  return [await db.introspection.getTables(), (await indexes.execute(db)).rows];
}

async function expectEveryRecord(desk) {
  const contents = await contentsOf(desk);
  let head = {};
  for (const element of elements) {
    if (!Array.isArray(element)) head = element;
    else {
      // A write renews the lease.
      const { lease_until: _, ...row } = Object.fromEntries(head.columns.map((name, at) => [name, element[at]]));
      expect(contents[head.table]).toContainEqual(expect.objectContaining(row));
    }
  }
  expect(Object.values(contents).flat()).toHaveLength(elements.at(-1).rows);
}

test.each(engines)('a stored catalog of format 2 opens whole and goes on, on %s', async (engine) => {
  const desk = await openStored(engine);
  await expectEveryRecord(desk);
  expect(await layoutOf(desk)).toEqual(await layoutOf(await openCatalogDesk(engine, database)));
  expect(await desk.json('note', 'show', 'als-1')).toMatchObject({
    state: 'merged',
    body: "It's für scripts.",
    gates: [{ command: 'ls *.txt', exit: 0, output: 'als-1.txt\n' }],
  });
  expect(await desk.json('goal', 'show', 'als-2')).toMatchObject({ state: 'blocked' });
  expect((await desk.lull('audit')).stdout).toContain('idle');
  expect(await desk.receipts()).toMatchObject([{ reason: 'idle', prompts: 2, mergedCount: 1 }]);
  expect(await fileNote(desk)).toMatchObject({ id: 'als-4' });
});

test.each(engines)('a backup of format 2 imports whole, on %s', async (engine) => {
  const desk = await openOwner(engine);
  await desk.json('catalog', 'import', fixture('backup'));
  await expectEveryRecord(desk);
});
