import { readText } from '../base/files.ts';
import type { Context } from '../context.ts';
import { environmentFilePath } from './apply.ts';
import { parseEnvironmentFile } from './environment-file.ts';
import { identityNames, identityOf, nameOf, type Variables } from './identity.ts';
import { isCleared, retiredValues } from './record.ts';

export interface DeskView {
  /** The environment.d file. */
  path: string;
  /** `lull desk clear` was the last change, so nothing should be set. */
  cleared: boolean;
  declared: Variables;
  file: Variables;
  /** Only lull's own names: the rest of the manager's environment may hold secrets. */
  manager: Variables;
  /** The names whose value in the file or the manager is not the right one. */
  drift: string[];
}

export async function showDesk(context: Context): Promise<DeskView> {
  const { paths } = context;
  const declared = identityOf(context.fileConfig());
  const cleared = isCleared(paths);
  const wanted = cleared ? {} : declared;
  const [path, environment] = await Promise.all([environmentFilePath(context), context.manager.environment()]);
  const file = parseEnvironmentFile(readText(path) ?? '');
  const leftOver = retiredValues(paths, wanted)
    .filter((assignment) => assignment === `${nameOf(assignment)}=${environment[nameOf(assignment)]}`)
    .map(nameOf);
  const names = [...new Set([...identityNames, ...Object.keys(wanted), ...Object.keys(file), ...leftOver])];
  const manager: Variables = {};
  for (const name of names) if (environment[name]) manager[name] = environment[name];
  const drift = names.filter((name) => file[name] !== wanted[name] || manager[name] !== wanted[name]);
  return { path, cleared, declared, file, manager, drift };
}
