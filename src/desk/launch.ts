import { basename } from 'node:path';
import { badUsage, failed, refused } from '../base/errors.ts';
import type { Context } from '../context.ts';
import { sessionEnvironment } from '../session/environment.ts';
import { managerCall } from '../systemd/link.ts';
import { execStart, isDown } from '../systemd/manager.ts';
import { assignments, isUnfitForSystemd } from './identity.ts';
import { findProgram } from './programs.ts';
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

/** What ties an app to the caller's screen and seat, which the manager may not know. All else comes from the manager. */
const sessionName =
  /^((WAYLAND_)?DISPLAY|XAUTHORITY|DESKTOP_STARTUP_ID|XDG_(ACTIVATION_TOKEN|VTNR|SEAT(_PATH)?|SESSION_(ID|PATH)))$/;

/** A part of a unit's name, escaped as systemd does it, and short enough that two fit. */
function namePart(text: string): string {
  const escaped = [...Buffer.from(text)].map((byte) => {
    const character = String.fromCharCode(byte);
    return /[\w.:]/.test(character) ? character : `\\x${byte.toString(16).padStart(2, '0')}`;
  });
  return escaped
    .join('')
    .slice(0, 100)
    .replace(/\\(x.?)?$/, '');
}

/** The desktop's name as uwsm writes it, if uwsm is running a compositor. */
async function uwsmDesktop({ env, manager }: Context): Promise<string | undefined> {
  if ([...(await manager.units('wayland-wm@*.service')).values()].every(isDown)) return undefined;
  return env.XDG_CURRENT_DESKTOP?.split(':')[0] || 'uwsm';
}

/** Waits for the unit's start. How the app itself ends is its own affair. */
async function hasExecuted({ manager }: Context, unit: string): Promise<boolean> {
  const state = (await manager.waitFor([unit], (units) => !units.get(unit)?.job)).get(unit);
  const execFailure = 203;
  const hasFailed =
    state?.active === 'failed' &&
    (await manager.unitProperty<number>(unit, 'Service', 'ExecMainStatus')) === execFailure;
  await manager.link.call(managerCall('UnrefUnit', 's', unit)).catch(() => {});
  return !hasFailed;
}

/** Starts a command as an app unit of its own, outside the factory, with the identity that lull.ini has now. */
export async function launch(
  context: Context,
  argv: readonly string[],
  options: LaunchOptions = {},
): Promise<Launched> {
  const { env, paths, manager } = context;
  if (env.LULL_FENCE || env.LULL_JOB)
    throw refused("Cannot launch from inside the factory: the app would outlive a stop, under the desk's name.");
  const [command = '', ...args] = argv;
  if (argv.some(isUnfitForSystemd))
    throw badUsage('Cannot launch: systemd cannot hold a Unicode noncharacter. Remove it from the command.');
  const { variables: identity, problem } = currentIdentity(context);
  const { PATH = '', XDG_CONFIG_HOME = '', XDG_STATE_HOME = '' } = sessionEnvironment(context);
  const session = Object.keys(env).flatMap((name) =>
    sessionName.test(name) && env[name] ? `${name}=${env[name]}` : [],
  );
  const variables = { PATH, XDG_CONFIG_HOME, XDG_STATE_HOME, ...identity };
  const program = findProgram(command, variables.PATH);
  if (!program) throw failed(`Cannot launch "${command}": there is no such executable. Check its name and PATH.`);
  const terminal = options.terminal ? terminalCommand(identity.TERMINAL ?? env.TERMINAL, variables.PATH) : [];

  const desktop = await uwsmDesktop(context);
  const name = options.name ?? basename(command);
  const random = Math.floor(Math.random() * 2 ** 32).toString(16);
  const unit = `app-${namePart(desktop ?? 'lull')}-${namePart(name)}@${random.padStart(8, '0')}.service`;
  const jobEnd = manager.link.jobEnd(unit);
  await manager.startTransient(unit, [
    execStart([...terminal, program, ...args]),
    ['Description', 's', name],
    ['Type', 's', 'exec'],
    // Many apps hand over to a child and exit.
    ['ExitType', 's', 'cgroup'],
    ['Slice', 's', desktop ? 'app-graphical.slice' : 'app.slice'],
    ['CollectMode', 's', 'inactive-or-failed'],
    // Keeps a unit that fails at once loaded until its failure has been read.
    ['AddRef', 'b', true],
    ['WorkingDirectory', 's', options.cwd ?? process.cwd()],
    ['Environment', 'as', [...session, ...assignments(variables)]],
    // To bd, BD_ACTOR beats BEADS_ACTOR.
    ['UnsetEnvironment', 'as', ['BD_ACTOR', ...retiredValues(paths, variables)]],
  ]);
  await jobEnd;
  if (!(await hasExecuted(context, unit)))
    throw failed(`Cannot launch "${command}": the system could not execute it. If it is a script, check its #! line.`);
  return { unit, problem };
}
