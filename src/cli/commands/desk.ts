import { Argument } from 'commander';
import type { MenuAction } from '../../desk/menu.ts';
import { type LaunchOptions, launchApp, sayIfStale } from '../actions/launch.ts';
import { print, type Register } from '../command.ts';

const menuActions: MenuAction[] = ['start', 'status', 'stop', 'drain', 'force', 'role'];

const registerLaunch: Register = (program, context) => {
  program
    .command('launch')
    .description("run a command as an app of its own, outside the factory, with the desk's identity")
    .argument('[command...]')
    .option('--terminal', 'in a new terminal window')
    .option('--role <name>', "in place of a command: that role's agent, in a terminal, for you to work with")
    .passThroughOptions()
    .action((argv: string[], options: LaunchOptions) => launchApp(context, argv, options));
};

export const registerDesk: Register = (program, context) => {
  const desk = program.command('desk').description('give the identity of lull.ini to programs that a menu starts');
  for (const [name, change, description] of [
    ['apply', 'applyDesk', 'put it into environment.d, the running manager and D-Bus activation'],
    ['clear', 'clearDesk', 'take it out of all three'],
  ] as const) {
    desk
      .command(name)
      .description(description)
      .action(async () => {
        const result = await (await import('../../desk/apply.ts'))[change](context);
        print(result, (await import('../render/desk.ts')).renderDeskChange);
      });
  }
  desk
    .command('show')
    .description('compare lull.ini, the file and the manager')
    .action(async () => {
      const view = await (await import('../../desk/show.ts')).showDesk(context);
      print(view, (await import('../render/desk.ts')).renderDesk);
    });
  desk.command('login', { hidden: true }).action(async () => {
    const result = await (await import('../../desk/apply.ts')).assertDesk(context);
    sayIfStale(result);
    print(result, () => '');
  });
  desk
    .command('menu', { hidden: true })
    .addArgument(new Argument('<action>').choices(menuActions))
    .argument('[role]')
    .action(async (action: MenuAction, role?: string) =>
      print(await (await import('../../desk/menu.ts')).runMenuAction(context, action, role), () => ''),
    );

  registerLaunch(program, context);
};
