import { messageOf } from '../../base/errors.ts';
import type { Context } from '../../context.ts';
import type { LogLine, LogQuery } from '../../logs/logs.ts';
import { print, type Register, say, wantsJson } from '../command.ts';
import { wholeNumberArgument } from '../input.ts';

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

export const registerAgents: Register = (program, context) => {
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
};
