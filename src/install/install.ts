import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { refused } from '../base/errors.ts';
import { writeJson } from '../base/files.ts';
import type { Context } from '../context.ts';
import { readPhase } from '../session/phase.ts';
import { type FileChange, syncFiles } from './managed-files.ts';
import { installRecordPath, readInstallRecord } from './record.ts';
import { shimFile, unitFiles } from './units.ts';

/** The caller's XDG_CONFIG_HOME may be one that the manager has never heard of. */
export async function unitFolder({ paths, manager }: Context): Promise<string> {
  const own = join(paths.configHome, 'systemd/user');
  const searched = await manager.property<string[]>('UnitPath');
  return searched.includes(own) ? own : (searched[0]?.replace(/\.control$/, '') ?? own);
}

/** Writes lull's units for this executable and reloads the manager. It starts and enables nothing. */
export async function install(context: Context): Promise<FileChange[]> {
  const { paths } = context;
  context.fileConfig();
  const files = [...unitFiles(paths, await unitFolder(context)), shimFile(paths)];
  const { changes, digests } = await syncFiles(files, readInstallRecord(paths)?.files ?? {});
  await writeJson(installRecordPath(paths), { path: context.env.PATH ?? '', files: digests });
  await context.manager.reload();
  return changes;
}

/** Removes what `install` wrote, and keeps the user's data. */
export async function uninstall(context: Context): Promise<FileChange[]> {
  const { paths } = context;
  if ((await readPhase(context)).phase !== 'off')
    throw refused('Cannot uninstall: the factory is on. Run "lull stop".');
  const { changes } = await syncFiles([], readInstallRecord(paths)?.files ?? {});
  rmSync(installRecordPath(paths), { force: true });
  await context.manager.reload();
  return changes;
}
