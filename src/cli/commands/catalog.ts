import { createReadStream } from 'node:fs';
import { badUsage } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { RowCounts } from '../../catalog/export.ts';
import { print, type Register } from '../command.ts';

function describe(tables: RowCounts): string {
  const rows = Object.values(tables).reduce((sum, count) => sum + count, 0);
  return `${plural(rows, 'record')}, with ${plural(tables.notes ?? 0, 'note')}`;
}

export const registerCatalog: Register = (program, context) => {
  const catalog = program.command('catalog').description('back the catalog up, restore it, or move it to PostgreSQL');

  catalog
    .command('export')
    .description('write every durable record to FILE')
    .argument('[file]', 'where to write; - is stdout', '-')
    .option('--force', 'replace FILE if it exists')
    .action(async (file: string, options: { force?: boolean }) => {
      const { exportCatalog, exportToFile } = await import('../../catalog/export.ts');
      if (file === '-') return void (await exportCatalog(context, process.stdout));
      const tables = await exportToFile(context, file, options);
      print({ file, tables }, (done) => `Exported ${describe(tables)}, to ${done.file}.`);
    });

  catalog
    .command('import')
    .description('read a backup into an empty catalog')
    .argument('[file]', 'what "lull catalog export" wrote; - is stdin', '-')
    .action(async (file: string) => {
      if (file === '-' && process.stdin.isTTY) throw badUsage('Name the backup: lull catalog import FILE');
      const { importCatalog } = await import('../../catalog/import.ts');
      const input = file === '-' ? process.stdin : createReadStream(file);
      const tables = await importCatalog(context, input).finally(() => input.destroy());
      print({ file, tables }, () => `Imported ${describe(tables)}.`);
    });
};
