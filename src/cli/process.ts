import { codeOf, exitCodes, LullError, messageOf } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import { Context } from '../context.ts';
import { noteJsonOption } from './command.ts';

/** Runs `main` as all that this process does, and turns its error into a message and an exit code. */
export async function runProcess(main: (context: Context) => Promise<void>): Promise<void> {
  const context = new Context();
  try {
    await main(context);
  } catch (error) {
    process.stderr.write(`lull: ${printable(messageOf(error))}\n`);
    process.exitCode = error instanceof LullError ? error.exitCode : exitCodes.failed;
  } finally {
    await context.close();
  }
}

/** As `runProcess`, for a command that prints. */
export function runCommand(main: (context: Context) => Promise<void>): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : exitCodes.failed));
  return runProcess(main);
}

/** Runs a command that was given no option but `--json`, and so needs no parser. `action` gets the words after `--`. */
export function runPlain(action: (context: Context, words: string[]) => Promise<void>): Promise<void> {
  const end = [...process.argv, '--'].indexOf('--');
  noteJsonOption(process.argv.slice(0, end).includes('--json'));
  return runCommand((context) => action(context, process.argv.slice(end + 1)));
}
