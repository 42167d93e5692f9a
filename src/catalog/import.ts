// Reads what export.ts writes into an empty catalog, all of it or none.
import { createHash } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { TableMetadata } from 'kysely';
import * as z from 'zod/mini';
import { badUsage, codeOf, type LullError, messageOf, refused } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Context } from '../context.ts';
import { type AnyRow, allowStalls, catalogTables, continueSerials, untyped } from './bulk.ts';
import type { Catalog } from './catalog.ts';
import type { RowCounts } from './export.ts';
import { migrations } from './migrations/index.ts';
import type { Db } from './schema.ts';

const deskEntry = z.object({ id: z.string(), name: z.string() });
const header = z.object({ backup: z.literal('lull'), format: z.int(), desk: z.string(), desks: z.array(deskEntry) });
const trailer = z.object({ rows: z.int(), sha256: z.string() });
const marker = z.union([z.object({ table: z.string(), columns: z.array(z.string()) }), trailer]);

/** Under both engines' limits on the parameters of one statement. */
const batchRows = 200;
const batchLength = 4 * 1024 * 1024;

function damaged(why: string): LullError {
  return badUsage(`Cannot import: ${why}. Nothing was imported. Use a whole file from "lull catalog export".`);
}

interface Element {
  value: unknown;
  line: number;
  text: string;
}

async function* elementsOf(input: Readable): AsyncGenerator<Element> {
  let line = 0;
  try {
    for await (const raw of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
      line++;
      const text = raw.trim().replace(/^\[(?=\{)|,$|(?<=\})\]$/g, '');
      if (text) yield { value: JSON.parse(text), line, text };
    }
  } catch (error) {
    throw damaged(error instanceof SyntaxError ? `line ${line} is not a line of a backup in UTF-8` : messageOf(error));
  }
}

async function refuseUnlessEmpty(tx: Db, tables: TableMetadata[], location: string): Promise<void> {
  for (const { name } of tables) {
    if (!(await untyped(tx).selectFrom(name).selectAll().limit(1).executeTakeFirst())) continue;
    throw refused(
      `Cannot import: the catalog at ${location} is not empty (it has ${name}), and was left as it is. ` +
        'Point [catalog] url at an empty database, or move the SQLite catalog aside.',
    );
  }
}

/** `rename` gives the id that a desk is to have from now on. */
async function insertAll(
  tx: Db,
  elements: AsyncIterable<Element>,
  tables: TableMetadata[],
  rename: (desk: unknown) => unknown,
): Promise<RowCounts> {
  const counts: RowCounts = {};
  let head = { table: '', columns: [] as string[] };
  let batch: AnyRow[] = [];
  let [length, total] = [0, 0];
  let promised: z.infer<typeof trailer> | undefined;
  const digest = createHash('sha256');
  const flush = async (): Promise<void> => {
    if (batch.length === 0) return;
    await untyped(tx)
      .insertInto(head.table)
      .values(batch)
      .execute()
      .catch((error: unknown) => {
        const isBadData = /^(SQLITE_(CONSTRAINT|MISMATCH)|2[23])/.test(codeOf(error) ?? '');
        throw isBadData ? damaged(`a row of ${head.table} does not fit (${oneLine(messageOf(error), 200)})`) : error;
      });
    counts[head.table] = (counts[head.table] ?? 0) + batch.length;
    total += batch.length;
    [batch, length] = [[], 0];
  };

  for await (const { value, line, text } of elements) {
    if (promised !== undefined) throw damaged(`line ${line} comes after the end of the backup`);
    if (Array.isArray(value)) {
      const isPlain = (each: unknown): boolean => each === null || typeof each === 'string' || typeof each === 'number';
      if (value.length === 0 || value.length !== head.columns.length || !value.every(isPlain))
        throw damaged(`line ${line} is not a row of its table`);
      const isDesk = (column: string): boolean => column === (head.table === 'desks' ? 'id' : 'desk');
      batch.push(
        Object.fromEntries(head.columns.map((name, at) => [name, isDesk(name) ? rename(value[at]) : value[at]])),
      );
      digest.update(text);
      length += text.length;
      if (batch.length === batchRows || length > batchLength) await flush();
      continue;
    }
    await flush();
    const found = marker.safeParse(value).data;
    if (!found) throw damaged(`line ${line} is not a line of a backup`);
    if ('rows' in found) promised = found;
    else {
      const known = tables.find(({ name }) => name === found.table)?.columns.map(({ name }) => name);
      if (!known || found.columns.some((name) => !known.includes(name)))
        throw damaged(`line ${line} names a table or column that lull does not have`);
      head = found;
      counts[head.table] ??= 0;
    }
  }
  if (promised === undefined) throw damaged('the backup is cut short');
  if (promised.rows !== total) throw damaged(`the backup has ${total} rows, but was written with ${promised.rows}`);
  if (promised.sha256 !== digest.digest('hex')) throw damaged('a row has been changed since the backup was written');
  return counts;
}

/** A desk that has lost its state folder has a new id. It is known by its name, or by being alone with SQLite. */
function formerId({ desk: exporter, desks }: z.infer<typeof header>, { desk, driver }: Catalog, name: string): string {
  if (desks.some(({ id }) => id === desk)) return desk;
  const [namesake, another] = desks.filter((each) => each.name === name);
  if (namesake && !another) return namesake.id;
  return driver.engine === 'sqlite' ? exporter : desk;
}

export async function importCatalog(context: Context, input: Readable): Promise<RowCounts> {
  const elements = elementsOf(input);
  const backup = header.safeParse((await elements.next()).value?.value).data;
  if (!backup) throw damaged('this is not a backup of a lull catalog');
  if (backup.format > migrations.length)
    throw refused(`Cannot import: the backup has format ${backup.format}, from a newer lull. Upgrade lull.`);
  const [catalog, tables] = await Promise.all([context.catalog(), catalogTables()]);
  const { engine, location } = catalog.driver;
  const former = formerId(backup, catalog, context.config().desk.name);
  const rename = (desk: unknown): unknown => (desk === former ? catalog.desk : desk);
  return catalog.write(async (tx) => {
    await catalog.driver.lock(tx, 'import');
    await allowStalls(tx, engine);
    await refuseUnlessEmpty(tx, tables, location);
    const counts = await insertAll(tx, elements, tables, rename);
    for (const table of tables) await continueSerials(tx, engine, table);
    return counts;
  });
}
