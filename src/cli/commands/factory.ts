import { messageOf } from '../../base/errors.ts';
import { print, type Register, say, wantsJson } from '../command.ts';
import { registerLifecycle } from './lifecycle.ts';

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
