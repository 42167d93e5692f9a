import { existsSync, rmSync } from 'node:fs';
import { Argument } from 'commander';
import { serviceNames } from '../../config/config.ts';
import type { Context } from '../../context.ts';
import type { LogName } from '../../service/log.ts';
import { markPath } from '../../session/file.ts';
import type { Register } from '../command.ts';

/** How long a stop waits for a locked catalog before it leaves the receipt to `lull-mend.service`. */
const closePatienceMs = 2000;

const steps = {
  async open(context: Context): Promise<void> {
    const { withLifecycleLock } = await import('../../session/phase.ts');
    await withLifecycleLock(context, async () => {
      // A "lull start" may have opened the session while this waited for the lock.
      const ticket = markPath(context.paths, 'ticket');
      if (existsSync(ticket)) rmSync(ticket);
      else await (await import('../../session/open.ts')).openSession(context);
    });
  },
  async close(context: Context): Promise<void> {
    context.patienceMs = closePatienceMs;
    await (await import('../../session/close.ts')).closeSession(context, { stopping: true });
  },
  async mend(context: Context): Promise<void> {
    context.patienceMs = closePatienceMs;
    await (await import('../../session/mend.ts')).mend(context);
  },
};

/** What the units run. */
export const registerInternal: Register = (program, context) => {
  program
    .command('internal', { hidden: true })
    .addArgument(new Argument('<part>').choices([...Object.keys(steps), ...serviceNames, 'idle-watch']))
    .action(async (part: keyof typeof steps | LogName) => {
      if (part in steps) return steps[part as keyof typeof steps](context);
      await (await import('../../service/run.ts')).runService(context, part as LogName);
    });
};
