import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { refused } from '../base/errors.ts';
import { writeJson } from '../base/files.ts';
import type { Context } from '../context.ts';
import { importIdentity, withDeskLock, writeIdentity } from '../desk/apply.ts';
import { identityOf, type Variables } from '../desk/identity.ts';
import { deskRecordPath, isCleared } from '../desk/record.ts';
import { selfCommand } from '../self.ts';
import { readPhase } from '../session/phase.ts';
import { commandFile } from './command.ts';
import { menuEntries } from './entries.ts';
import { managerConfigHome } from './folders.ts';
import { type FileChange, type SyncOptions, syncFiles } from './managed-files.ts';
import { installRecordPath, readInstallRecord } from './record.ts';
import { loginHookFiles, unitFiles } from './units.ts';

export interface InstallOptions extends SyncOptions {
  /** The lull.cjs that the files run. Default: this one. */
  script?: string;
}

/** Changes the files, then tells the manager. With none running, the next login reads them. */
async function changeFiles(
  context: Context,
  identity: Variables | null,
  options: SyncOptions,
  change: () => Promise<FileChange[]>,
): Promise<FileChange[]> {
  const write = async (): Promise<FileChange[]> => [
    ...(await change()),
    ...(await writeIdentity(context, identity, options)),
  ];
  if (options.dryRun || !context.manager.link.exists) return write();
  return withDeskLock(context, async () => {
    const changes = await write();
    await importIdentity(context, identity ?? {});
    return changes;
  });
}

/** An install from a bare environment, such as `doctor --fix` over SSH, must not lose what an earlier one found. */
function searchPath({ env, paths }: Context): string {
  const earlier = readInstallRecord(paths)?.path.split(':').filter(existsSync) ?? [];
  return [...new Set([...(env.PATH?.split(':') ?? []), ...earlier])].join(':');
}

/** Writes the units, the menu entries and the environment.d file for this executable. It starts nothing. */
export async function install(context: Context, options: InstallOptions = {}): Promise<FileChange[]> {
  const { paths } = context;
  const command = [selfCommand[0], options.script ?? selfCommand[1]] as const;
  const config = context.fileConfig();
  const identity = isCleared(paths) ? null : identityOf(config);
  const folder = join(await managerConfigHome(context), 'systemd/user');
  const files = [
    ...unitFiles(paths, folder, command),
    ...loginHookFiles(folder),
    commandFile(paths.bin, command),
    ...menuEntries(paths, config, command),
  ];
  return changeFiles(context, identity, options, async () => {
    const { changes, digests } = await syncFiles(files, readInstallRecord(paths)?.files ?? {}, options);
    const record = { path: searchPath(context), command, files: digests };
    if (!options.dryRun) await writeJson(installRecordPath(paths), record);
    return changes;
  });
}

/** Removes what `install` wrote, and keeps the user's data. */
export async function uninstall(context: Context, { dryRun = false } = {}): Promise<FileChange[]> {
  const { paths, manager } = context;
  if (manager.link.exists && (await readPhase(context)).phase !== 'off')
    throw refused('Cannot uninstall: the factory is on. Run "lull stop".');
  const known = readInstallRecord(paths)?.files ?? {};
  const remove = async (): Promise<FileChange[]> => (await syncFiles([], known, { dryRun })).changes;
  const changes = await changeFiles(context, null, { dryRun }, remove);
  if (!dryRun) for (const path of [installRecordPath(paths), deskRecordPath(paths)]) rmSync(path, { force: true });
  return changes;
}
