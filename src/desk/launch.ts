import { basename } from 'node:path';
import { badUsage, failed, refused } from '../base/errors.ts';
import type { Context } from '../context.ts';
import { sessionEnvironment } from '../session/environment.ts';
import { execStart, isDown } from '../systemd/manager.ts';
import { type AppSetting, compositorUnits, namePart, sessionNames } from './app-unit.ts';
import { assignments, isUnfitForSystemd, type Variables } from './identity.ts';
import { findProgram } from './programs.ts';
import { inputsTest, saveQuickLaunch } from './quick-launch.ts';
import { currentIdentity, retiredValues } from './record.ts';
import { terminalCommand } from './terminal.ts';

export interface LaunchOptions {
  terminal?: boolean;
  /** The app's part of the unit's name. Default: the command's. */
  name?: string;
  cwd?: string;
}

export interface Launched {
  unit: string;
  /** What is wrong with lull.ini, if the app got the identity that was applied last instead. */
  problem: string | null;
}

async function appSetting(context: Context, identity: Variables): Promise<AppSetting> {
  const { env, paths, manager } = context;
  const { PATH = '', XDG_CONFIG_HOME = '', XDG_STATE_HOME = '' } = sessionEnvironment(context);
  const variables = { PATH, XDG_CONFIG_HOME, XDG_STATE_HOME, ...identity };
  const underUwsm = ![...(await manager.units(compositorUnits)).values()].every(isDown);
  const desktop = underUwsm ? env.XDG_CURRENT_DESKTOP?.split(':')[0] || 'uwsm' : 'lull';
  return {
    unitPrefix: `app-${namePart(desktop)}-`,
    underUwsm,
    properties: [
      ['Type', 's', 'exec'],
      // Many apps hand over to a child and exit.
      ['ExitType', 's', 'cgroup'],
      ['Slice', 's', underUwsm ? 'app-graphical.slice' : 'app.slice'],
      ['CollectMode', 's', 'inactive-or-failed'],
      // To bd, BD_ACTOR beats BEADS_ACTOR.
      ['UnsetEnvironment', 'as', ['BD_ACTOR', ...retiredValues(paths, variables)]],
    ],
    environment: assignments(variables),
    searchPath: variables.PATH,
  };
}

/** Starts a command as an app unit of its own, outside the factory, with the identity that lull.ini has now. */
export async function launch(
  context: Context,
  argv: readonly string[],
  options: LaunchOptions = {},
): Promise<Launched> {
  const { env, manager } = context;
  if (env.LULL_FENCE || env.LULL_JOB)
    throw refused("Cannot launch from inside the factory: the app would outlive a stop, under the desk's name.");
  const [command = '', ...args] = argv;
  if (argv.some(isUnfitForSystemd))
    throw badUsage('Cannot launch: systemd cannot hold a Unicode noncharacter. Remove it from the command.');
  const inputs = inputsTest(context);
  const { variables: identity, problem } = currentIdentity(context);
  const setting = await appSetting(context, identity);
  const program = findProgram(command, setting.searchPath);
  if (!program) throw failed(`Cannot launch "${command}": there is no such executable. Check its name and PATH.`);
  const terminal = options.terminal ? terminalCommand(identity.TERMINAL ?? env.TERMINAL, setting.searchPath) : [];

  const name = options.name ?? basename(command);
  const random = Math.floor(Math.random() * 2 ** 32).toString(16);
  const unit = `${setting.unitPrefix}${namePart(name)}@${random.padStart(8, '0')}.service`;
  const session = sessionNames.filter((each) => env[each]).map((each) => `${each}=${env[each]}`);
  await manager.startTransient(unit, [
    execStart([...terminal, program, ...args]),
    ['Description', 's', name],
    ['WorkingDirectory', 's', options.cwd ?? process.cwd()],
    ['Environment', 'as', [...session, ...setting.environment]],
    ...setting.properties,
  ]);
  // A menu's PATH is not that of the shell or compositor from which commands are launched.
  if (!problem && !options.terminal) saveQuickLaunch(context, inputs, setting);
  return { unit, problem };
}
