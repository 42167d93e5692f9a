import { Option } from 'commander';
import { messageOf } from '../../base/errors.ts';
import type { Context } from '../../context.ts';
import type { LogLine, LogQuery } from '../../logs/logs.ts';
import type { PiRequest } from '../../pi/protocol.ts';
import { print, type Register, say, wantsJson } from '../command.ts';
import { durationArgument, wholeNumberArgument } from '../input.ts';

async function showLogs(context: Context, query: LogQuery, follow: boolean | undefined): Promise<void> {
  const { followLogs, readLogs } = await import('../../logs/logs.ts');
  const { renderLogLines } = await import('../render/logs.ts');
  if (!follow) {
    const lines = await readLogs(context, query);
    if (lines.length === 0 && query.lines !== 0 && !wantsJson()) say('Nothing is in the log.');
    return print(lines, renderLogLines);
  }
  const show = (lines: LogLine[]): void => {
    if (wantsJson()) for (const line of lines) print(line, String);
    else print(lines, renderLogLines);
  };
  await followLogs(context, query, show, (error) => say(`lull: ${messageOf(error)}`));
  await new Promise(() => {});
}

async function showUsage(
  context: Context,
  options: { since?: number; all?: boolean; prompts?: number },
): Promise<void> {
  const { readUsage } = await import('../../usage/usage.ts');
  const { renderUsage } = await import('../render/usage.ts');
  const periodMs = options.all ? Number.POSITIVE_INFINITY : options.since;
  print(
    await readUsage(context, { periodMs, prompts: options.prompts ?? (wantsJson() ? undefined : 20) }),
    renderUsage,
  );
}

async function answerPi(context: Context): Promise<void> {
  const request = (await (await import('node:stream/consumers')).json(process.stdin)) as PiRequest;
  const { stepPi } = await import('../../pi/step.ts');
  const { renderGoalDetails } = await import('../render/goals.ts');
  process.stdout.write(JSON.stringify(await stepPi(context, request, renderGoalDetails)));
}

export const registerAgents: Register = (program, context) => {
  program
    .command('usage')
    .description('show each prompt with its reason, totals by seat, tool and day, and a timeline')
    .option('--since <duration>', 'how far to look back (default: 7d)', durationArgument)
    .addOption(new Option('--all', 'the whole ledger').conflicts('since'))
    .option('-n, --prompts <count>', 'how many prompts to list (default: 20; with --json, 1000)', wholeNumberArgument)
    .action((options: Parameters<typeof showUsage>[1]) => showUsage(context, options));
  program
    .command('logs')
    .description("show the services' logs, or the turns of a seat, or the set-ups, turns and gates of a note")
    .argument('[name]', 'a seat, note, goal or service')
    .option('-f, --follow', 'go on with each new line; with --json, one value a line')
    .option('-n, --lines <count>', 'how many of the last lines (default: 100)', wholeNumberArgument)
    .action((name: string | undefined, { lines, follow }: { lines?: number; follow?: boolean }) =>
      showLogs(context, { name, lines }, follow),
    );

  const pi = program.command('pi').description('the extension that gives your own pi /goal');
  pi.command('path')
    .description('print the installed copy, for: pi install "$(lull pi path)"')
    .action(async () => print({ path: (await import('../../pi/copies.ts')).extensionPath }, ({ path }) => path));
  pi.command('step', { hidden: true }).action(() => answerPi(context));
};
