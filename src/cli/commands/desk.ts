import type { FileChange } from '../../install/managed-files.ts';
import { print, type Register } from '../command.ts';
import { table } from '../format.ts';

function renderChanges(changes: FileChange[]): string {
  return table(changes.map(({ action, path }) => [action, path]));
}

export const registerDesk: Register = (program, context) => {
  program
    .command('install')
    .description('write the units for this executable, and reload the manager; starts nothing')
    .action(async () => print(await (await import('../../install/install.ts')).install(context), renderChanges));
  program
    .command('uninstall')
    .description('remove what install wrote; keeps your data')
    .action(async () => print(await (await import('../../install/install.ts')).uninstall(context), renderChanges));
};
