import { Option } from 'commander';
import { type StatusOptions, type StopOptions, showStatus, startFactory, stopFactory } from '../actions/lifecycle.ts';
import type { Register } from '../command.ts';

export const registerLifecycle: Register = (program, context) => {
  program
    .command('start')
    .description('open a factory session, and return when all services are ready')
    .action(() => startFactory(context));

  program
    .command('status')
    .description('show why the factory is on and when it stops; when off, what happened')
    .option('--watch', 'print again after each change')
    .option('--waybar', 'print lines for a Waybar module')
    .addOption(new Option('--fleet', 'show every desk of the catalog').conflicts(['watch', 'waybar']))
    .action((options: StatusOptions) => showStatus(context, options));

  program
    .command('stop')
    .description('stop now if nothing is busy or unknown, and return when that is proved')
    .addOption(new Option('--if-idle', 'only if the grace period has passed too').conflicts(['drain', 'force']))
    .addOption(
      new Option('--drain', 'start no new turn, and stop after the running turns and gates').conflicts('force'),
    )
    .option('--force', 'stop now; interrupted work goes on after the next start')
    .option('--dry-run', 'show the decision, the evidence and the steps, and change nothing')
    .action((options: StopOptions) => stopFactory(context, options));
};
