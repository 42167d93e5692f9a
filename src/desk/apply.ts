import { join } from 'node:path';
import { writeJson } from '../base/files.ts';
import type { Context } from '../context.ts';
import { managerConfigHome } from '../install/folders.ts';
import { type FileChange, isChanged, type SyncOptions, syncFiles } from '../install/managed-files.ts';
import { daemonCall } from '../systemd/bus.ts';
import { managerCall } from '../systemd/link.ts';
import { exclusively } from '../systemd/lock.ts';
import { environmentFileName, environmentFileText } from './environment-file.ts';
import { assignments, identityNames, identityOf, nameOf, type Variables } from './identity.ts';
import {
  currentIdentity,
  deskRecordPath,
  isCleared,
  pastValuesPath,
  readDeskRecord,
  readPastValues,
  retiredValues,
} from './record.ts';

export interface DeskChange {
  variables: Variables;
  /** Names that were taken out of the manager. */
  removed: string[];
  files: FileChange[];
}

export async function environmentFilePath(context: Context): Promise<string> {
  return join(await managerConfigHome(context), environmentFileName);
}

/** Puts the variables into environment.d, or with null removes the file. */
export async function writeIdentity(
  context: Context,
  variables: Variables | null,
  options: SyncOptions,
): Promise<FileChange[]> {
  const { paths, manager } = context;
  const path = await environmentFilePath(context);
  const wanted = variables ? [{ path, text: environmentFileText(variables), mode: 0o600 }] : [];
  const { changes, digests } = await syncFiles(wanted, { [path]: '', ...readDeskRecord(paths)?.files }, options);
  if (options.dryRun) return changes;
  // The new record forgets the old values, and the manager may still hold them.
  if (manager.link.exists) await writeJson(pastValuesPath(paths), readPastValues(paths));
  await writeJson(deskRecordPath(paths), { variables, files: digests });
  return changes;
}

/**
 * Makes the running manager and D-Bus activation agree with the variables, and returns the names that it took out.
 * It needs `reload` if the file has changed: nothing else removes a value that came from environment.d.
 */
export async function importIdentity(
  { paths, manager }: Context,
  variables: Variables,
  reload = true,
): Promise<string[]> {
  const retired = retiredValues(paths, variables);
  const before = await manager.environment();
  // A name that someone else has set since is theirs.
  const removed = [...new Set([...identityNames, ...retired.map(nameOf)])].filter(
    (name) =>
      !Object.hasOwn(variables, name) &&
      (identityNames.includes(name) || !before[name] || retired.includes(`${name}=${before[name]}`)),
  );
  if (reload) await manager.reload();
  await manager.link.call(managerCall('UnsetEnvironment', 'as', removed));
  // Activation can forget nothing, so it gets an empty value, or that of another file in environment.d.
  const left = await manager.environment();
  const activation = { ...Object.fromEntries(removed.map((name) => [name, left[name] ?? ''])), ...variables };
  await manager.link.call(daemonCall('UpdateActivationEnvironment', 'a{ss}', activation));
  // The bus has passed those on to the manager, the empty ones too.
  await manager.link.call(managerCall('UnsetAndSetEnvironment', 'asas', removed, assignments(variables)));
  return removed.filter((name) => before[name]);
}

/** Two changes at once could leave the file with one's values and the manager with the other's. */
export function withDeskLock<T>({ manager }: Context, work: () => Promise<T>): Promise<T> {
  return exclusively(manager, 'org.lull.Desk', work);
}

function setIdentity(context: Context, variables: Variables | null): Promise<DeskChange> {
  return withDeskLock(context, async () => {
    const files = await writeIdentity(context, variables, { force: true });
    const removed = await importIdentity(context, variables ?? {});
    return { variables: variables ?? {}, removed, files };
  });
}

/** Puts the identity of lull.ini into environment.d, the running manager and D-Bus activation. */
export async function applyDesk(context: Context): Promise<DeskChange> {
  return setIdentity(context, identityOf(context.fileConfig()));
}

/** Takes the identity out again, until the next `applyDesk`. It does not read lull.ini. */
export function clearDesk(context: Context): Promise<DeskChange> {
  return setIdentity(context, null);
}

/** What `lull-desk.service` runs. With a broken lull.ini it asserts what was applied last, and returns why. */
export function assertDesk(context: Context): Promise<{ problem: string | null }> {
  return withDeskLock(context, async () => {
    const { variables, problem } = isCleared(context.paths)
      ? { variables: null, problem: null }
      : currentIdentity(context);
    const files = await writeIdentity(context, variables, {});
    await importIdentity(context, variables ?? {}, files.some(isChanged));
    return { problem };
  });
}
