// What the menu entries do. A menu has no stderr, so the outcome goes into a notification.

import { messageOf } from '../base/errors.ts';
import type { Context } from '../context.ts';
import { selfCommand } from '../self.ts';
import { startedText, stoppedText } from '../session/words.ts';
import { type Launched, launch } from './launch.ts';
import { notify } from './notify.ts';
import { launchRole } from './role-session.ts';

async function stopFactory(context: Context, mode: 'plain' | 'drain' | 'force'): Promise<string> {
  return stoppedText(await (await import('../session/stop.ts')).stop(context, mode));
}

const actions = {
  async start(context: Context): Promise<string> {
    return startedText(await (await import('../session/start.ts')).start(context));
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
