import { Command, CommanderError } from 'commander';
import metadata from '../../package.json' with { type: 'json' };
import { exitCodes } from '../base/errors.ts';
import { type JsonOption, noteJsonOption, type Register } from './command.ts';
import { runCommand } from './process.ts';

/** Gives each subcommand `--json`. */
export class LullCommand extends Command {
  override createCommand(name?: string): Command {
    return new LullCommand(name).option('--json', 'print one JSON value');
  }
}

/** Runs this process's command line against the commands that `register` adds. */
export function runCommands(register: Register): Promise<void> {
  return runCommand(async (context) => {
    const program = new LullCommand('lull')
      .description(metadata.description)
      .version(metadata.version)
      .option('--json', 'print one JSON value')
      .configureHelp({
        subcommandTerm: (command) => `${command.name()} ${command.usage()}`.replace(/ \[(options|command)\]/g, ''),
      })
      .enablePositionalOptions()
      .exitOverride()
      .hook('preAction', (_, command) => {
        for (let each: Command | null = command; each; each = each.parent) noteJsonOption(each.opts<JsonOption>().json);
      });
    register(program, context);
    await program.parseAsync().catch((error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      process.exitCode = error.exitCode === 0 ? 0 : exitCodes.usage;
    });
  });
}
