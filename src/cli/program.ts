import { CommanderError } from 'commander';
import metadata from '../../package.json' with { type: 'json' };
import { codeOf, exitCodes } from '../base/errors.ts';
import { LullCommand, noteJsonOption, type Register } from './command.ts';
import { runProcess } from './process.ts';

/** Runs this process's command line against the commands that `register` adds. */
export function runCommands(register: Register): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : exitCodes.failed));
  return runProcess(async (context) => {
    const program = new LullCommand('lull')
      .description(metadata.description)
      .version(metadata.version)
      .option('--json', 'print one JSON value')
      .configureHelp({
        subcommandTerm: (command) => `${command.name()} ${command.usage()}`.replace(/ \[(options|command)\]/g, ''),
      })
      .enablePositionalOptions()
      .exitOverride()
      .hook('preAction', (_, command) => noteJsonOption(command));
    register(program, context);
    await program.parseAsync().catch((error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      process.exitCode = error.exitCode === 0 ? 0 : exitCodes.usage;
    });
  });
}
