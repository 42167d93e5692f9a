import type { Command } from 'commander';
import type { Context } from '../../context.ts';
import type { InitOptions } from '../../install/init.ts';
import type { SyncOptions } from '../../install/managed-files.ts';
import type { PrefixOptions } from '../../install/prefix.ts';
import { print, type Register, say } from '../command.ts';

const dryRunHelp = 'show what would change, and change nothing';

function sayIfNoManager({ manager }: Context): void {
  if (!manager.link.exists) say('No systemd user manager is running. It reads the files at your next login.');
}

async function runInstallScript(
  program: Command,
  context: Context,
  options: PrefixOptions & { uninstall?: boolean },
): Promise<void> {
  const { renderChanges, renderInstalled } = await import('../render/install.ts');
  const { installPrefix, uninstallPrefix } = await import('../../install/prefix.ts');
  if (options.uninstall) {
    const result = await uninstallPrefix(context, options);
    say(`Your data stays: ${context.paths.config} and ${context.paths.state}.`);
    return print(result, ({ changes, dryRun }) => renderChanges(changes, dryRun));
  }
  const { completions } = await import('../manual/completions.ts');
  const shared = {
    'bash-completion/completions/lull': completions.bash(program),
    'zsh/site-functions/_lull': completions.zsh(program),
    'fish/vendor_completions.d/lull.fish': completions.fish(program),
    'man/man1/lull.1': (await import('../manual/man-page.ts')).manPage(program),
  };
  print(await installPrefix(context, shared, { ...options, say }), (result) =>
    renderInstalled(result, context.env.PATH),
  );
  sayIfNoManager(context);
}

export const registerInstall: Register = (program, context) => {
  program
    .command('init')
    .description('write a first lull.ini for a repository, or add the repository to the one you have')
    .argument('[folder]', 'in the repository (default: here)')
    .option('--gate <command>', 'the test command, or "none" (default: guessed from its files)')
    .option('--dry-run', dryRunHelp)
    .action(async (folder: string | undefined, options: InitOptions) => {
      const { renderInit } = await import('../render/install.ts');
      const result = await (await import('../../install/init.ts')).init(context, { ...options, folder });
      print(result, (each) => renderInit(each, options.dryRun));
    });

  for (const [name, description] of [
    ['install', 'write the units, menu entries and environment.d file for this executable; starts nothing'],
    ['uninstall', 'remove what install wrote; keeps your data'],
  ] as const) {
    const command = program.command(name).description(description).option('--dry-run', dryRunHelp);
    if (name === 'install') command.option('--force', 'replace files that you edited too, and save a copy of each');
    command.action(async (options: SyncOptions) => {
      const { renderChanges } = await import('../render/install.ts');
      const changes = await (await import('../../install/install.ts'))[name](context, options);
      print(changes, (each) => renderChanges(each, options.dryRun));
      if (name === 'install') sayIfNoManager(context);
    });
  }

  program
    .command('install-sh', { hidden: true })
    .option('--prefix <folder>')
    .option('--dry-run')
    .option('--force')
    .option('--uninstall')
    .action((options: PrefixOptions) => runInstallScript(program, context, options));
};
