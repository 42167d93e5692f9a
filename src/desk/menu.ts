// What the menu entries do. A menu has no stderr, so the outcome goes into a notification.
import { existsSync } from 'node:fs';
import { badUsage, messageOf } from '../base/errors.ts';
import { didYouMean, shellWord } from '../base/text.ts';
import type { Context } from '../context.ts';
import { selfCommand } from '../self.ts';
import { type Launched, launch } from './launch.ts';
import { notify } from './notify.ts';

/** Opens a role's agent in a terminal for the person: under the desk's name, and without the role's credentials. */
export async function launchRole(context: Context, name: string): Promise<Launched> {
  const { roles, tools } = context.fileConfig();
  const role = roles.get(name);
  if (!role) throw badUsage(`lull.ini has no [role.${name}]. ${didYouMean(name, [...roles.keys()])}`);
  const model = role.model && `--model ${shellWord(role.model)}`;
  // A CLI's `args` are written for its headless mode.
  const line = [role.command ?? role.adapter, role.adapter === 'command' ? role.args : model].filter(Boolean).join(' ');
  const tool = [...tools.values()].find((each) => each.role === name && existsSync(each.path));
  const cwd = tool?.path ?? context.paths.home;
  return launch(context, ['/bin/sh', '-c', line], { terminal: true, name: `lull-role-${name}`, cwd });
}

async function stopFactory(context: Context, mode: 'plain' | 'drain' | 'force'): Promise<string> {
  const { already } = await (await import('../session/stop.ts')).stop(context, mode);
  return already ? 'The factory is off already.' : 'The factory is off.';
}

const actions = {
  async start(context: Context): Promise<string> {
    const { already } = await (await import('../session/start.ts')).start(context);
    return already ? 'The factory is on already.' : 'The factory is on. It stops itself when nothing is left to do.';
  },
  status: (context: Context): Promise<Launched> =>
    launch(context, [...selfCommand, 'status', '--watch'], { terminal: true, name: 'lull-status' }),
  stop: (context: Context): Promise<string> => stopFactory(context, 'plain'),
  drain: (context: Context): Promise<string> => stopFactory(context, 'drain'),
  force: (context: Context): Promise<string> => stopFactory(context, 'force'),
  role: launchRole,
};

export type MenuAction = keyof typeof actions;

export async function runMenuAction(context: Context, action: MenuAction, role = ''): Promise<string | Launched> {
  try {
    const outcome = await actions[action](context, role);
    if (typeof outcome === 'string') await notify(context, 'lull', outcome);
    return outcome;
  } catch (error) {
    await notify(context, 'lull could not do that', messageOf(error));
    throw error;
  }
}
