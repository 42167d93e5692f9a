import { exitCodes, LullError, messageOf } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import { Context } from '../context.ts';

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
