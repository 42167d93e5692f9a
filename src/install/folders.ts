import { dirname, join } from 'node:path';
import type { Context } from '../context.ts';

/** Where the manager looks for units and environment.d. It may never have heard of the caller's XDG_CONFIG_HOME. */
export async function managerConfigHome({ paths, manager }: Context): Promise<string> {
  if (!manager.link.exists) return paths.configHome;
  const searched = await manager.property<string[]>('UnitPath');
  const control = searched.find((folder) => folder.endsWith('/systemd/user.control'));
  return !control || searched.includes(join(paths.configHome, 'systemd/user'))
    ? paths.configHome
    : dirname(dirname(control));
}
