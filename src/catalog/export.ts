// A backup is one JSON array with an element on each line: a header, each table's head and rows, and a last one to check them by.
import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { badUsage, failed, LullError, messageOf, refused } from '../base/errors.ts';
import type { Context } from '../context.ts';
import { allowStalls, catalogTables, rowsOf } from './bulk.ts';
import type { Catalog } from './catalog.ts';
import { migrations } from './migrations/index.ts';
import type { Db } from './schema.ts';

/** The rows of each table. */
export type RowCounts = Record<string, number>;

/** These end with the factory session that owns them, and a backup must not bring them back. */
const passing = ['mail', 'holds'];

const chunkLength = 64 * 1024;

/** Some readers of lines end one at U+2028, which JSON lets stand. */
function element(value: unknown): string {
  return `${JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')},\n`;
}

async function* backupText(tx: Db, { desk, driver }: Catalog, counts: RowCounts): AsyncGenerator<string> {
  const desks = await tx.selectFrom('desks').select(['id', 'name']).execute();
  let text = `[${element({ backup: 'lull', format: migrations.length, desk, desks })}`;
  let rows = 0;
  const digest = createHash('sha256');
  for (const { name: table, columns: described } of await catalogTables()) {
    if (passing.includes(table)) continue;
    const columns = described.map(({ name }) => name);
    const before = rows;
    text += element({ table, columns });
    for await (const row of rowsOf(tx, driver.engine, table)) {
      const line = element(columns.map((column) => row[column]));
      digest.update(line.slice(0, -',\n'.length));
      text += line;
      rows++;
      if (text.length < chunkLength) continue;
      yield text;
      text = '';
    }
    counts[table] = rows - before;
  }
  yield `${text}${JSON.stringify({ rows, sha256: digest.digest('hex') })}]\n`;
}

/** Writes one consistent view of every durable record, and ends `output`. The factory may be running. */
export async function exportCatalog(context: Context, output: Writable): Promise<RowCounts> {
  const catalog = await context.catalog();
  const counts: RowCounts = {};
  let outputError: unknown;
  output.on('error', (error) => {
    outputError ??= error;
  });
  await catalog.read(async (tx) => {
    await allowStalls(tx, catalog.driver.engine);
    await pipeline(backupText(tx, catalog, counts), output).catch((error: unknown) => {
      const isOutput = error instanceof Error && 'syscall' in error && error === outputError;
      throw isOutput ? failed(`Cannot write the backup: ${messageOf(error)}.`) : error;
    });
  });
  return counts;
}

/** The file appears only when it is whole. */
export async function exportToFile(context: Context, file: string, { force = false } = {}): Promise<RowCounts> {
  if (existsSync(file) && !statSync(file).isFile())
    throw badUsage(`Cannot export to ${file}: it is a folder or a device. Name a file, or none for stdout.`);
  if (!force && existsSync(file))
    throw refused(`Cannot export to ${file}: it exists. Name a new file, or use --force.`);
  await context.catalog();
  const draft = `${file}.${process.pid}.part`;
  try {
    const counts = await exportCatalog(context, createWriteStream(draft, { mode: 0o600, flags: 'wx', flush: true }));
    renameSync(draft, file);
    return counts;
  } catch (error) {
    throw error instanceof LullError ? error : failed(`Cannot write the backup: ${messageOf(error)}.`);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}
