import { type Command, Option } from 'commander';
import { exitCodes, messageOf } from '../../base/errors.ts';
import type { Context } from '../../context.ts';
import type { StopMode } from '../../idle/decide.ts';
import type { Status } from '../../status/status.ts';
import { print, type Register, say, wantsJson } from '../command.ts';

interface StatusOptions {
  watch?: boolean;
  waybar?: boolean;
  fleet?: boolean;
}

async function showStatus(context: Context, { watch, waybar, fleet }: StatusOptions): Promise<void> {
  if (fleet) return (await import('../render/fleet.ts')).printFleet(context);
  const { renderStatus } = await import('../render/status.ts');
  const bar = waybar ? await import('../render/waybar.ts') : undefined;
  const show = (status: Status): void => {
    if (bar) return void process.stdout.write(`${bar.waybarLine(status)}\n`);
    if (watch && !wantsJson()) process.stdout.write(process.stdout.isTTY ? '\x1b[H\x1b[2J' : '\n');
    print(status, renderStatus);
  };
  const first = await (await import('../../status/status.ts')).status(context);
  if (!watch) {
    if (first.state === 'off' && !waybar) process.exitCode = exitCodes.off;
    return show(first);
  }
  (await import('../../status/watch.ts')).watchStatus(context, show, (error) => say(`lull: ${messageOf(error)}`));
  await new Promise(() => {});
}

interface StopOptions {
  ifIdle?: boolean;
  drain?: boolean;
  force?: boolean;
  dryRun?: boolean;
}

async function stopFactory(context: Context, { ifIdle, drain, force, dryRun }: StopOptions): Promise<void> {
  const mode: StopMode = force ? 'force' : drain ? 'drain' : ifIdle ? 'if-idle' : 'plain';
  if (dryRun) {
    const result = await (await import('../../status/status.ts')).dryRunStop(context, mode);
    if (result.objection) process.exitCode = exitCodes.refused;
    return print(result, (await import('../render/status.ts')).renderDryRun);
  }
  if (drain && process.stderr.isTTY) say('Waiting for the running turns and gates. The drain goes on if you leave.');
  const { renderReceipt } = await import('../render/receipt.ts');
  const stopped = await (await import('../../session/stop.ts')).stop(context, mode);
  if (stopped.receiptOwed) say(`The receipt and the mail purge follow as soon as they can. ${stopped.receiptOwed}`);
  print(stopped, ({ already, receipt }) => {
    if (already) return 'The factory is off already.';
    return receipt ? renderReceipt(receipt) : 'The factory is off.';
  });
}

function registerLifecycle(program: Command, context: Context): void {
  program
    .command('start')
    .description('open a factory session, and return when all services are ready')
    .action(async () => {
      const started = await (await import('../../session/start.ts')).start(context);
      print(started, ({ already }) =>
        already ? 'The factory is on already.' : 'The factory is on. It stops itself when nothing is left to do.',
      );
    });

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
}

export const registerFactory: Register = (program, context) => {
  registerLifecycle(program, context);

  program
    .command('hold')
    .description('run a command, and keep the factory on for as long as it lives')
    .argument('<command...>')
    .option('--reason <text>', 'what status shows for it')
    .passThroughOptions()
    .action(async (argv: string[], { reason }: { reason?: string }) => {
      const { runHeld, takeHold } = await import('../../holds/hold.ts');
      // The arguments may hold secrets, and the reason can end up in a receipt.
      const hold = await takeHold(context, reason ?? argv[0] ?? '');
      if (!hold.factoryOn) say('The factory is off. The command runs all the same, and starts nothing.');
      const exitCode = await runHeld(hold, argv, wantsJson() ? 2 : 1);
      process.exitCode = exitCode;
      print({ exitCode }, () => '');
    });

  const esps = program.command('esps').description('switch prompting off or on');
  for (const [position, effect] of [
    ['off', 'no new prompt is sent until "lull esps on"'],
    ['on', 'goals are prompted again, also those of a role whose login failed'],
  ] as const) {
    esps
      .command(position)
      .description(effect)
      .action(async () => {
        const { switchEsps } = await import('../../esps/switch.ts');
        print(await switchEsps(context, position), () => `eSPS is ${position}: ${effect}.`);
      });
  }

  program
    .command('audit')
    .description('list starts and stop receipts, oldest first')
    .option('--fleet', 'those of every desk')
    .action(async (options: { fleet?: boolean }) => {
      const { finishDeadSession } = await import('../../session/mend.ts');
      await finishDeadSession(context).catch((error: unknown) => say(`A receipt is still owed: ${messageOf(error)}`));
      const records = await (await import('../../session/audit.ts')).readAudit(context, options);
      print(records, (await import('../render/receipt.ts')).renderAudit);
    });

  program
    .command('demo')
    .description('run the whole main job with a scripted agent, in a throwaway manager and home')
    .action(async () => (await import('../render/demo.ts')).showDemo(context));
};
