import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { failed } from '../base/errors.ts';
import type { Paths } from '../base/paths.ts';
import { packageRoot } from '../self.ts';
import { execArguments, unitWord } from '../systemd/escape.ts';
import type { ManagedFile } from './managed-files.ts';
import type { LullWords } from './record.ts';

/** A unit or a menu has no shell profile to find the caller's XDG folders with. */
export function boundVariables(paths: Paths): string[] {
  return [`XDG_CONFIG_HOME=${paths.configHome}`, `XDG_STATE_HOME=${paths.stateHome}`];
}

/** The units of `units/`, bound to this Node, this lull and the caller's XDG folders. */
export function unitFiles(paths: Paths, folder: string, command: LullWords): ManagedFile[] {
  const [node] = command;
  if (node.includes('=')) throw failed(`A unit cannot run ${node}, as its path holds "=". Use a Node at another path.`);
  const settings = `[Service]\nEnvironment=${boundVariables(paths).map(unitWord).join(' ')}\nUnsetEnvironment=NODE_OPTIONS\n`;
  const templates = join(packageRoot, 'units');
  return readdirSync(templates).map((name) => ({
    path: join(folder, name),
    text: readFileSync(join(templates, name), 'utf8')
      .replaceAll('/usr/bin/env lull', () => `/usr/bin/env ${execArguments(command)}`)
      .replace('[Service]\n', () => settings),
  }));
}

/** When `lull-desk.service` runs, as what each unit of a graphical session is to it. */
const loginHooks = {
  'graphical-session.target': ['Wants', 'After'],
  // uwsm's compositor passes its environment on to menus and terminals.
  'wayland-wm@.service': ['Wants', 'After'],
  // uwsm restores the environment of before the login as the first of these stops and the second starts.
  'wayland-wm-env@.service': ['Before'],
  'wayland-session-shutdown.target': ['Wants'],
};

export function loginHookFiles(folder: string): ManagedFile[] {
  return Object.entries(loginHooks).map(([unit, relations]) => ({
    path: join(folder, `${unit}.d`, '60-lull-desk.conf'),
    text: `[Unit]\n${relations.map((relation) => `${relation}=lull-desk.service\n`).join('')}`,
  }));
}
