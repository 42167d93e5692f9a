import { catalogTables, untyped } from '../../src/catalog/bulk.ts';
import { openDesk } from '../support/desk.ts';

export const engines = ['sqlite', 'postgres'];

/** A desk with no manager. `database` makes a PostgreSQL database. */
export async function openCatalogDesk(engine, database) {
  const catalog = engine === 'postgres' ? `[catalog]\nurl = ${await database()}` : '';
  const config = `${catalog}\n[role.builder]\ncommand = true\nseats = 8\n[tool.als]\npath = ~/als\ngate = true`;
  return openDesk({ manager: false, config });
}

/** Every row of every table, in an order that does not depend on the engine. */
export async function contentsOf(desk) {
  const catalog = await desk.context.catalog();
  const contents = {};
  for (const { name } of await catalogTables()) {
    const rows = await catalog.read((tx) => untyped(tx).selectFrom(name).selectAll().execute());
    contents[name] = rows.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
  }
  return contents;
}
