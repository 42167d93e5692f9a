import type { ColumnDefinitionBuilder, Kysely } from 'kysely';

export type Engine = 'sqlite' | 'postgres';
export type Migration = (db: Kysely<unknown>, engine: Engine) => Promise<void>;

/** A trailing `?` allows null, and `=0` gives a default. `serial` is a primary key whose values are never reused. */
type Column = `${'text' | 'int' | 'real'}${'' | '?' | '=0'}` | 'serial';

export async function createTable(
  db: Kysely<unknown>,
  engine: Engine,
  name: string,
  columns: Record<string, Column>,
  primaryKey: string[] = [],
): Promise<void> {
  let table = db.schema.createTable(name) as ReturnType<typeof db.schema.createTable<string>>;
  for (const [column, kind] of Object.entries(columns)) {
    const constrain = (builder: ColumnDefinitionBuilder): ColumnDefinitionBuilder => {
      if (kind === 'serial') return engine === 'sqlite' ? builder.primaryKey().autoIncrement() : builder.primaryKey();
      if (kind.endsWith('?')) return builder;
      return kind.endsWith('=0') ? builder.notNull().defaultTo(0) : builder.notNull();
    };
    const serial = engine === 'sqlite' ? 'integer' : 'bigserial';
    const number = kind.startsWith('int') ? 'bigint' : 'double precision';
    const type = kind === 'serial' ? serial : kind.startsWith('text') ? 'text' : number;
    table = table.addColumn(column, type, constrain) as typeof table;
  }
  if (primaryKey.length > 0) table = table.addPrimaryKeyConstraint(`${name}_key`, primaryKey as never[]);
  await table.execute();
}

export async function createIndex(
  db: Kysely<unknown>,
  table: string,
  columns: string[],
  { unique = false } = {},
): Promise<void> {
  const index = db.schema
    .createIndex(`${table}_by_${columns.join('_')}`)
    .on(table)
    .columns(columns);
  await (unique ? index.unique() : index).execute();
}
