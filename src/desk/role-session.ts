import { existsSync } from 'node:fs';
import { badUsage } from '../base/errors.ts';
import { didYouMean, shellWord } from '../base/text.ts';
import type { Context } from '../context.ts';
import { type Launched, launch } from './launch.ts';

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
