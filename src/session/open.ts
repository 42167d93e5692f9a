import { existsSync, readFileSync } from 'node:fs';
import { badUsage, failed } from '../base/errors.ts';
import { makePrivateDir, removeFile, writeJson } from '../base/files.ts';
import { oneLine } from '../base/text.ts';
import { now } from '../base/time.ts';
import type { Db } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import { readEnvironmentFile, readNamedFile, readUserFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { forgetLogins } from '../esps/pauses.ts';
import { purgeMail } from '../mail/retention.ts';
import { keepSeats } from '../seat-keeper/seats.ts';
import { rotateServiceLogs } from '../service/log.ts';
import { findReceipt, writeAudit } from './audit.ts';
import { applyDropIns } from './drop-ins.ts';
import { sessionEnvironment } from './environment.ts';
import { markPath, readSessionFile, type SessionFile, sessionFilePath } from './file.ts';
import { runPurge } from './purge.ts';
import { currentSession } from './row.ts';

/** Finds now what would otherwise fail in the night. */
function checkNamedFiles({ paths }: Context, config: Config): void {
  for (const { name, path } of config.tools.values()) {
    if (existsSync(`${path}/.git`) || existsSync(`${path}/objects`)) continue;
    throw badUsage(`${paths.config}: [tool.${name}] path: expected the top of a git repository, but ${path} is none.`);
  }
  for (const role of config.roles.values()) {
    readEnvironmentFile(role.environmentFile);
    if (role.instructions) readNamedFile(role.instructions, `[role.${role.name}] instructions`);
  }
}

async function repeatPurge(context: Context, line: string): Promise<void> {
  const { ok, output } = await runPurge(context, line);
  if (ok) return;
  throw failed(
    `Cannot start: [stop] purge failed at the last stop and again now, so old mail may be left. ` +
      `${oneLine(output, 300)}\nMake the command work, or take it out of ${context.paths.config}.`,
  );
}

export async function insertSession(
  tx: Db,
  desk: string,
  config: Config,
  id: string,
  startedAt: number,
): Promise<void> {
  const { name } = config.desk;
  const settings = { name, lease_ms: config.catalog.leaseMs };
  await tx
    .insertInto('desks')
    .values({ id: desk, ...settings })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(settings))
    .execute();
  const active = { active_at: startedAt, active_monotonic: now().monotonicMs };
  await tx
    .insertInto('sessions')
    .values({ id, desk, state: 'open', started_at: startedAt, ...active })
    .execute();
  await purgeMail(tx, desk, config);
  // The person may have logged in since.
  await forgetLogins(tx, desk);
  await keepSeats(tx, desk, config);
  await writeAudit(tx, desk, startedAt, { kind: 'start', session: id, desk: name });
}

/** Opens a session with lull.ini as it is now. The caller holds the lifecycle lock, and no service runs. */
export async function openSession(context: Context): Promise<SessionFile> {
  const { paths } = context;
  if (readSessionFile(paths)) await (await import('./close.ts')).closeSession(context);
  removeFile(markPath(paths, 'stopped'));
  const configText = readUserFile(paths.config) ?? '';
  const config = context.parse(configText);
  checkNamedFiles(context, config);
  const catalog = await context.catalog(config.catalog);
  const [orphan, last] = await catalog.read(
    async (tx) => [await currentSession(tx, catalog.desk), await findReceipt(tx, catalog.desk)] as const,
  );
  if (orphan) {
    // Its session file is gone, as in a catalog that was restored from a backup.
    const { closeInCatalog } = await import('./close.ts');
    await closeInCatalog(context, config, catalog, { session: orphan.id, at: Date.now(), reason: 'crash' });
  }
  if (config.stop.purge && last?.purge?.ok === false) await repeatPurge(context, config.stop.purge);

  for (const folder of [paths.runtime, paths.logs]) makePrivateDir(folder);
  rotateServiceLogs(paths);
  const environment = sessionEnvironment(context);
  await applyDropIns(context, config, environment.PATH ?? '');

  // Loading Node's crypto for this would add 2 ms to a start.
  const id = readFileSync('/proc/sys/kernel/random/uuid', 'utf8').trim();
  const file: SessionFile = { id, startedAt: Date.now(), configText, environment };
  // First the file: it says which catalog holds the session, should this process die.
  await writeJson(sessionFilePath(paths), file);
  await catalog.write((tx) => insertSession(tx, catalog.desk, config, file.id, file.startedAt));
  return file;
}
