import type { Command } from 'commander';
import type { Context } from '../../context.ts';
import type { Report } from '../../goals/machine.ts';
import type { GoalView } from '../../goals/view.ts';
import { print, printPages, type Register } from '../command.ts';
import { durationArgument, textOrStdin } from '../input.ts';
import { renderGoalDetails, renderGoals, stateOf } from '../render/goals.ts';

export function registerReport(program: Command, context: Context): void {
  const send = async (given: Report): Promise<void> => {
    const goal = await (await import('../../goals/report.ts')).report(context, given);
    print(goal, (accepted) => `Accepted. The goal is ${stateOf(accepted)}. End your turn now.`);
  };
  const report = program.command('report').description('for agents: say how the goal stands');
  for (const [kind, description] of [
    ['progress', 'there is more to do'],
    ['done', 'the goal is reached; its branch goes to the refinery'],
    ['blocked', 'a person is needed; the message is the question'],
  ] as const) {
    report
      .command(`${kind} [message...]`)
      .description(description)
      .action((words: string[]) => send({ kind, message: words.join(' ') }));
  }
  report
    .command('wait [message...]')
    .description('wait for something outside, with no further prompt')
    .option('--for <duration>', 'wake once after this long', durationArgument)
    .option('--next-check <text>', 'what to check on waking; lull never runs it')
    .action((words: string[], options: { for?: number; nextCheck?: string }) =>
      send({ kind: 'wait', message: words.join(' '), forMs: options.for, nextCheck: options.nextCheck }),
    );
}

export const registerGoals: Register = (program, context) => {
  const library = (): Promise<typeof import('../../goals/goals.ts')> => import('../../goals/goals.ts');
  const printGoal = (goal: GoalView): void => print(goal, (shown) => renderGoals([shown]));
  const goal = program.command('goal').description("steer the seats; <goal> is a goal's id, its note's id or a seat");
  goal
    .command('set <seat> <text>')
    .description('give a seat a goal in place of the one it has; "-" reads stdin')
    .action(async (seat: string, text: string) =>
      printGoal(await (await library()).setGoal(context, seat, await textOrStdin('The goal', text))),
    );
  goal
    .command('list')
    .description('list the open goals and the last 100 that are done, oldest first')
    .option('--all', 'every goal, also the cleared ones')
    .action(async (options: { all?: boolean }) =>
      printPages((await import('../../goals/list.ts')).goalPages(context, options), renderGoals),
    );
  goal
    .command('show <goal>')
    .description("show a goal's full text and history")
    .action(async (name: string) => print(await (await library()).showGoal(context, name), renderGoalDetails));
  goal
    .command('pause <goal>')
    .description('send it no further prompt')
    .action(async (name: string) => printGoal(await (await library()).pauseGoal(context, name)));
  goal
    .command('resume <goal> [message]')
    .description('clear its wait, and prompt it once, with your message')
    .action(async (name: string, message?: string) =>
      printGoal(await (await library()).resumeGoal(context, name, message)),
    );
  goal
    .command('clear <goal>')
    .description('end it; its note fails, and keeps its branch')
    .action(async (name: string) => printGoal(await (await library()).clearGoal(context, name)));
  registerReport(program, context);
};
