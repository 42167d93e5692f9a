import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { catalogTables, untyped } from '../../src/catalog/bulk.ts';
import { exportCatalog } from '../../src/catalog/export.ts';
import { importCatalog } from '../../src/catalog/import.ts';
import { readAudit } from '../../src/session/audit.ts';
import { insertSession } from '../../src/session/open.ts';
import { lullScript } from '../support/desk.ts';
import { fileNote, openFactory, sourceOf, untilNote } from '../support/factory.ts';
import { sharePostgres } from '../support/postgres.ts';
import { contentsOf, engines, openCatalogDesk } from './support.ts';

const database = sharePostgres();

const awkward = fc.constantFrom('', '\r\n', '\u2028', '"],\n[', '\\', "';--", '😀', '\ufeff', 'null');
const texts = fc.array(fc.oneof(awkward, fc.string({ unit: 'grapheme' }))).map((parts) => parts.join(''));

/** Fills every table, whichever migration made it, with more rows than one page or one batch holds. */
async function fill(desk) {
  const catalog = await desk.context.catalog();
  const count = 230;
  const samples = fc.sample(texts, count);
  const value = ({ dataType, isNullable, isAutoIncrementing }, row) => {
    if (isNullable && row % 3 === 0) return null;
    if (/text/i.test(dataType)) return `${samples[row]}${row}`;
    if (isAutoIncrementing) return 2 * row + 1;
    return /int/i.test(dataType) ? Number.MAX_SAFE_INTEGER - row : row / 7;
  };
  for (const { name, columns } of await catalogTables()) {
    const rowAt = (_, row) => Object.fromEntries(columns.map((column) => [column.name, value(column, row)]));
    await catalog.write((tx) =>
      untyped(tx)
        .insertInto(name)
        .values(Array.from({ length: count }, rowAt))
        .execute(),
    );
  }
}

test('every durable record goes from SQLite to PostgreSQL and back intact, and mail does not', async () => {
  let from = await openCatalogDesk('sqlite');
  await fill(from);
  const durable = { ...(await contentsOf(from)), mail: [], holds: [] };
  expect(durable.beads_outbox).toHaveLength(230);
  for (const engine of ['postgres', 'sqlite']) {
    const to = await openCatalogDesk(engine, database);
    const { tables, file } = await from.json('catalog', 'export', join(from.home, 'backup.json'));
    expect(statSync(file).mode & 0o077).toBe(0);
    expect(await to.json('catalog', 'import', file)).toEqual({ tables, file });
    expect(await contentsOf(to)).toEqual(durable);
    from = to;
  }
});

test('a factory that moves to PostgreSQL keeps its history and its parked goal, and goes on counting', async () => {
  const work = 'touch "$LULL_NOTE"; git add -A; git commit -qm Work; lull report done';
  const desk = await openFactory({ agent: `[ "$LULL_FENCE" != 2 ] || exec lull report blocked Why\n${work}` });
  await desk.json('start');
  await untilNote(desk, (await fileNote(desk)).id, 'merged');
  await fileNote(desk);
  await expect.poll(async () => (await desk.status()).state).toBe('grace');
  await desk.json('stop');
  const views = () =>
    Promise.all(['audit', 'note show als-1', 'goal list'].map((line) => desk.json(...line.split(' '))));
  const before = await views();

  const { stdout } = await desk.lull('catalog', 'export');
  expect(JSON.parse(stdout)[0]).toMatchObject({ backup: 'lull' });
  desk.configure(`${desk.read('.config/lull/lull.ini')}\n[catalog]\nurl = ${await database()}`);
  await desk.run(process.execPath, [lullScript, 'catalog', 'import'], { input: stdout, reject: true });
  expect(await views()).toEqual(before);
  await desk.json('goal', 'resume', 'als-2');
  expect(await fileNote(desk)).toMatchObject({ id: 'als-3' });
  expect(sourceOf(await desk.status(), 'queue').items).toMatchObject([{ id: 'als-3' }]);
  await desk.json('start');
  for (const id of ['als-2', 'als-3']) await untilNote(desk, id, 'merged');
});

test.each([
  ['sqlite', 'attic', 1],
  ['postgres', 'study', 1],
  ['postgres', 'attic', 0],
])(
  'a backup from the study, restored on %s by a new desk named %s, gives that desk %i of its records',
  async (engine, name, count) => {
    const [from, to] = [await openCatalogDesk('sqlite'), await openCatalogDesk(engine, database)];
    const catalog = await from.context.catalog();
    await catalog.write((tx) => insertSession(tx, catalog.desk, from.context.parse('[desk]\nname = study'), 'one', 0));
    to.configure(`${to.read('.config/lull/lull.ini')}\n[desk]\nname = ${name}`);
    const pipe = new PassThrough();
    await Promise.all([exportCatalog(from.context, pipe), importCatalog(to.context, pipe)]);
    expect(await readAudit(to.context)).toHaveLength(count);
    expect(await readAudit(to.context, { fleet: true })).toMatchObject([{ kind: 'start', desk: 'study' }]);
  },
);

test.each(engines)('a damaged backup is refused with its cause and imports nothing, on %s', async (engine) => {
  const source = await openCatalogDesk('sqlite');
  for (const title of ['One', 'Two']) await fileNote(source, title);
  const whole = (await source.lull('catalog', 'export')).stdout;
  const lines = whole.split('\n');
  const row = lines.find((line) => line.includes('"One"'));
  const desk = await openCatalogDesk(engine, database);
  const read = (text) => importCatalog(desk.context, Readable.from([text]));
  const empty = await contentsOf(desk);

  for (const [text, why] of [
    ['', 'not a backup'],
    ['SQLite format 3\0', 'line 1 is not'],
    [Buffer.from(whole, 'utf16le'), 'UTF-8'],
    [lines.slice(0, -1).join('\n'), 'cut short'],
    [whole.replace(`${row}\n`, ''), 'was written with'],
    [whole.replace(row, `${row}\n${row}`), 'does not fit'],
    [whole.replace('"One",', ''), 'not a row of its table'],
    [whole.replace('"One"', '"Won"'), 'has been changed'],
    [whole.replace('"table":"notes"', '"table":"schema_version"'), 'does not have'],
    [`${whole}\n${whole}`, 'after the end'],
    [whole.replace(/"format":\d+/, '"format":999'), 'newer lull'],
  ]) {
    await expect(read(text)).rejects.toThrow(why);
    expect(await contentsOf(desk)).toEqual(empty);
  }
  expect(await desk.lull('catalog', 'import', 'nowhere')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('nowhere'),
  });

  expect(await read(`\ufeff${whole.replaceAll('\n', '\r\n\r\n')}\r\n`)).toMatchObject({ notes: 2 });
  await expect(read(whole)).rejects.toMatchObject({ exitCode: 4, message: expect.stringContaining('not empty') });
  expect(await contentsOf(desk)).toEqual(await contentsOf(source));
});

test('an export replaces a file only when forced, and one that fails leaves no file', async () => {
  const desk = await openCatalogDesk('sqlite');
  const file = desk.write('backups/old.json', 'precious');
  expect(await desk.lull('catalog', 'export', file)).toMatchObject({ exitCode: 4 });
  expect(desk.read('backups/old.json')).toBe('precious');
  expect(await desk.lull('catalog', 'export', 'backups/missing/new.json')).toMatchObject({ exitCode: 1 });
  expect(await desk.lull('catalog', 'export', '--force', 'backups')).toMatchObject({ exitCode: 2 });
  await desk.json('catalog', 'export', '--force', file);
  expect(JSON.parse(desk.read('backups/old.json')).at(-1)).toMatchObject({ rows: 0 });
  expect(readdirSync(join(file, '..'))).toEqual(['old.json']);
});
