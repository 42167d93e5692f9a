import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { sql } from 'kysely';
import type { Context } from '../context.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

const oldestSystemd = 252;

export async function checkBus({ manager, paths }: Context): Promise<Finding[]> {
  await manager.property('Version');
  return [ok(`the user manager answers at ${join(paths.runtimeHome, 'bus')}`)];
}

export async function checkSystemd({ manager }: Context): Promise<Finding[]> {
  const version = await manager.property<string>('Version');
  if (Number(/\d+/.exec(version)?.[0]) >= oldestSystemd) return [ok(`version ${version}`)];
  return [problem(`systemd ${version} is older than ${oldestSystemd}.`, 'Upgrade the system.')];
}

/** Reads logind's own mark, which is there with no system bus too. */
export function checkLinger(): Finding[] {
  if (existsSync(join('/var/lib/systemd/linger', userInfo().username))) return [ok('the factory outlives a logout')];
  const detail =
    'Linger is off: your last logout stops the factory, with a receipt. Open work goes on after the next start.';
  return [warning(detail, 'To let it work on while you are logged out, run "loginctl enable-linger".')];
}

export async function checkCatalog(context: Context): Promise<Finding[]> {
  const catalog = await context.catalog();
  await catalog.read((tx) => tx.selectFrom('audit').select('id').limit(1).execute());
  const { engine, location } = catalog.driver;
  if (engine === 'postgres') return [ok(location)];
  const { rows } = await catalog.read((tx) =>
    sql<{ quick_check: string }>`select * from pragma_quick_check limit 1`.execute(tx),
  );
  if (rows[0]?.quick_check === 'ok') return [ok(location)];
  const remedy = 'Stop the factory, and restore the file from a backup or with the ".recover" command of sqlite3.';
  return [problem(`${location} is damaged: ${rows[0]?.quick_check}`, remedy)];
}
