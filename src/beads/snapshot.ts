// A database's tables as an SQL file, and the proof that the file restores. Dolt's own backup needs an admin's grant.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { open, rename } from 'node:fs/promises';
import { failed } from '../base/errors.ts';
import type { Server } from './server.ts';

/** For each table, a digest of its rows that does not depend on their order. */
type Digests = Record<string, { rows: number; sha256: string }>;

const copyPrefix = 'lull_restored_';
const slowly = { timeout: 10 * 60_000 };
/** Well under the smallest `max_allowed_packet` in use. */
const statementChars = 500_000;

function quoted(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

async function tablesOf(server: Server): Promise<string[]> {
  const listed = await server.query<[string, string]>('show full tables', [], { rowsAsArray: true });
  const names = listed.filter(([, type]) => type === 'BASE TABLE').map(([name]) => name);
  return names.filter((name) => !name.startsWith('dolt_') && !name.startsWith(copyPrefix)).sort();
}

/** Each row as an SQL tuple on one line. Values stay the server's own text, so no date or number is reinterpreted. */
async function tuplesOf(server: Server, table: string): Promise<string[]> {
  const options = { ...slowly, rowsAsArray: true, typeCast: false };
  const rows = await server.query<(Buffer | null)[]>(`select * from ${quoted(table)}`, [], options);
  const literal = (value: Buffer | null): string =>
    server.connection.escape(value && isUtf8(value) ? value.toString() : value);
  return rows.map((row) => `(${row.map(literal).join(',')})`);
}

function digestOf(tuples: string[]): Digests[string] {
  const digest = createHash('sha256');
  for (const tuple of tuples.toSorted()) digest.update(tuple);
  return { rows: tuples.length, sha256: digest.digest('hex') };
}

export async function readDigests(server: Server): Promise<Digests> {
  const digests: Digests = {};
  for (const table of await tablesOf(server)) digests[table] = digestOf(await tuplesOf(server, table));
  return digests;
}

export function changedTables(before: Digests, after: Digests): string[] {
  return Object.keys({ ...before, ...after }).filter((table) => before[table]?.sha256 !== after[table]?.sha256);
}

function* inserts(table: string, tuples: readonly string[]): Generator<string> {
  for (let start = 0, end = 0; start < tuples.length; start = end) {
    for (let chars = 0; end < tuples.length && chars < statementChars; end++) chars += tuples[end]?.length ?? 0;
    yield `INSERT INTO ${quoted(table)} VALUES ${tuples.slice(start, end).join(',')};\n`;
  }
}

/** Writes a file that any MySQL client loads into an empty database. The views are left out: bd makes them anew. */
export async function takeSnapshot(server: Server, file: string): Promise<Digests> {
  const digests: Digests = {};
  const draft = await open(`${file}.part`, 'w', 0o600);
  try {
    await draft.writeFile('SET NAMES utf8mb4;\nSET FOREIGN_KEY_CHECKS = 0;\n');
    for (const table of await tablesOf(server)) {
      const show = `show create table ${quoted(table)}`;
      const [[, definition] = []] = await server.query<string[]>(show, [], { rowsAsArray: true });
      const tuples = await tuplesOf(server, table);
      digests[table] = digestOf(tuples);
      for (const statement of [`${definition};\n`, ...inserts(table, tuples)]) await draft.writeFile(statement);
    }
    await draft.sync();
  } finally {
    await draft.close();
  }
  await rename(`${file}.part`, file);
  return digests;
}

/** The statement as it applies to a temporary copy, which can have no foreign keys. */
function onCopy(statement: string): string | undefined {
  if (statement.startsWith('INSERT INTO `')) return statement.replace('`', `\`${copyPrefix}`);
  if (!statement.startsWith('CREATE TABLE `')) return undefined;
  return statement
    .replace('TABLE `', `TEMPORARY TABLE \`${copyPrefix}`)
    .replace(/,\n *CONSTRAINT [^\n]* FOREIGN KEY [^\n]*[^,\n]/g, '');
}

/** Loads the file into temporary tables, which end with the connection, and compares them with `expected`. */
export async function proveRestore(server: Server, file: string, expected: Digests): Promise<void> {
  let statement = '';
  for await (const line of (await open(file)).readLines()) {
    statement += `${line}\n`;
    if (!line.endsWith(';')) continue;
    const copying = onCopy(statement);
    if (copying) await server.query(copying, [], slowly);
    statement = '';
  }
  const restored: Digests = {};
  for (const table of Object.keys(expected)) restored[table] = digestOf(await tuplesOf(server, copyPrefix + table));
  const wrong = changedTables(expected, restored);
  if (wrong.length > 0)
    throw failed(`${file} does not restore: ${wrong.join(', ')} came back different. The database is unchanged.`);
}
