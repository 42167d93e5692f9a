import { CommanderError } from 'commander';
import { codeOf, exitCodes, LullError, messageOf } from '../base/errors.ts';
import { Context } from '../context.ts';
import { say } from './command.ts';
import { buildProgram } from './program.ts';

async function main(): Promise<void> {
  const context = new Context();
  try {
    await buildProgram(context).parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : exitCodes.usage;
    } else {
      say(`lull: ${messageOf(error)}`);
      process.exitCode = error instanceof LullError ? error.exitCode : exitCodes.failed;
    }
  } finally {
    await context.close();
  }
}

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : exitCodes.failed));
void main();
