// The end of a session, after its units have stopped. Any step may be cut short and run again.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../base/files.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import { removeIfHalfMade } from '../git/folders.ts';
import { liveTurns } from '../goals/floor.ts';
import { weigh } from '../idle/evidence.ts';
import { nothingOutside, readWork } from '../idle/snapshot.ts';
import { sliceUnit } from '../systemd/names.ts';
import { findReceipt, type Receipt } from './audit.ts';
import { markPath, readSessionFile, sessionFilePath } from './file.ts';
import { proveStopped } from './proof.ts';
import { runPurge } from './purge.ts';
import { type Closing, writeReceipt } from './receipt.ts';
import { currentSession } from './row.ts';

/** The state folder outlasts a reboot; the runtime folder still has room when the disk is full. */
function closingFiles({ paths }: Context): string[] {
  return [paths.runtime, paths.state].map((folder) => join(folder, 'closing.json'));
}

function saveClosing(context: Context, closing: Closing): void {
  for (const file of closingFiles(context)) {
    try {
      writeFileSync(file, `${JSON.stringify(closing)}\n`, { mode: 0o600 });
    } catch {
      // The stop goes on without its notes.
    }
  }
}

function savedClosing(context: Context, session: string): Closing | undefined {
  const whole = closingFiles(context)
    .map(readText)
    .filter((text) => text?.endsWith('\n'));
  return whole.map((text) => JSON.parse(text ?? '') as Closing).find((closing) => closing.session === session);
}

/** Closes the desk's open session in the catalog, if it has one, and returns the receipt. */
export async function closeInCatalog(
  context: Context,
  config: Config,
  catalog: Catalog,
  closing: Closing,
): Promise<Receipt | undefined> {
  const look = async (tx: Parameters<typeof readWork>[0]): Promise<ReturnType<typeof weigh>> =>
    weigh({ ...(await readWork(tx, context.paths, catalog.desk, config)), ...nothingOutside }, config, Date.now());
  const [turns, staging] = await catalog.read(async (tx) => {
    const runs = tx.selectFrom('runs').select('worktree').where('desk', '=', catalog.desk);
    return [await liveTurns(tx, catalog.desk), await runs.where('state', '=', 'staging').execute()] as const;
  });
  // Settling the turns would take them out of the evidence.
  const interrupted = turns.length > 0 ? await catalog.read(look) : undefined;
  for (const turn of turns) {
    const { settleTurn } = await import('../esps/settle.ts');
    await settleTurn({ context, config, catalog }, turn, { stopping: true });
  }
  try {
    for (const { worktree } of staging) removeIfHalfMade(worktree);
  } catch {
    // A repository that cannot be written must not hold up the receipt. The dispatcher tries again.
  }
  return catalog.write(async (tx) => {
    const session = await currentSession(tx, catalog.desk);
    if (session?.id !== closing.session) return undefined;
    const { evidence, parked } = await look(tx);
    await writeReceipt(tx, session, config, closing, { evidence: interrupted?.evidence ?? evidence, parked });
    return findReceipt(tx, catalog.desk, session.id);
  });
}

/**
 * Proves the stop, purges the mail and writes the receipt of the session in the session file, if there is one.
 * `stopping` says that systemd is stopping it now; otherwise it was found with its units gone.
 */
export async function closeSession(context: Context, { stopping = false } = {}): Promise<void> {
  const { paths, manager } = context;
  const file = readSessionFile(paths);
  if (!file) return;
  const config = context.parse(file.configText);
  const reason = stopping || existsSync(markPath(paths, 'stopped')) ? 'forced' : 'crash';
  const closing = savedClosing(context, file.id) ?? { session: file.id, at: Date.now(), reason };
  saveClosing(context, closing);

  if (!closing.units) {
    // A new manager finds the processes that a killed one left only once it has the slice.
    if (!stopping) await manager.start(sliceUnit);
    if (!stopping) await manager.waitFor([sliceUnit], (units) => units.get(sliceUnit)?.job !== 'start');
    closing.units = await proveStopped(context);
    saveClosing(context, closing);
  }
  await Promise.all(
    closing.units.filter(({ active }) => active === 'failed').map(({ name }) => manager.resetFailed(name)),
  );
  if (config.stop.purge && !closing.purge) {
    closing.purge = await runPurge(context, config.stop.purge);
    saveClosing(context, closing);
  }
  rmSync(join(paths.runtime, 'jobs'), { recursive: true, force: true });

  const receipt = await closeInCatalog(context, config, await context.catalog(config.catalog), closing);
  const marks = [markPath(paths, 'ticket'), sessionFilePath(paths), markPath(paths, 'stopped')];
  for (const path of [...marks, ...closingFiles(context)]) rmSync(path, { force: true });
  if (receipt && receipt.reason !== 'manual' && receipt.reason !== 'forced') {
    await (await import('../desk/notify.ts')).notifyStopped(context, receipt);
  }
}
