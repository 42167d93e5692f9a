import { constants } from 'node:os';
import { execa } from 'execa';
import { LullError, refused } from '../base/errors.ts';
import { checkText, limits } from '../base/limits.ts';
import type { Db } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { readPhase } from '../session/phase.ts';
import { currentSession, noteActivity } from '../session/row.ts';
import { identityOf } from './owner.ts';

export interface Hold {
  /** False if the factory is off. The hold then counts for a session that starts while it lasts. */
  factoryOn: boolean;
  /** Lets a further process keep the hold alive, should this one be killed. */
  share(pid: number): Promise<void>;
  release(): Promise<void>;
}

const stopping = (): Error => refused('Cannot hold: the factory is stopping, so the command was not run.');

/** Returns the hold's id. */
export async function insertHold(tx: Db, desk: string, reason: string, busName: string | null): Promise<number> {
  if ((await currentSession(tx, desk))?.state === 'stopping') throw stopping();
  await noteActivity(tx, desk);
  const row = { desk, reason, owners: JSON.stringify([identityOf(process.pid)]), bus_name: busName, at: Date.now() };
  return (await tx.insertInto('holds').values(row).returning('id').executeTakeFirstOrThrow()).id;
}

export async function deleteHold(tx: Db, desk: string, id: number): Promise<void> {
  const { numDeletedRows } = await tx.deleteFrom('holds').where('id', '=', id).executeTakeFirst();
  if (numDeletedRows > 0) await noteActivity(tx, desk);
}

/** Keeps the factory busy until it is released or this process ends. */
export async function takeHold(context: Context, reason: string): Promise<Hold> {
  checkText('The reason', reason, limits.titleBytes);
  const catalog = await context.catalog();
  const { phase } = await readPhase(context);
  if (phase === 'stopping') throw stopping();
  // The bus tells the idle watch when this process dies.
  const busName = await context.manager.link.use(async (bus) => bus.name);
  const [id, session] = await catalog.write(
    async (tx) =>
      [await insertHold(tx, catalog.desk, reason, busName), await currentSession(tx, catalog.desk)] as const,
  );
  return {
    factoryOn: phase !== 'off' && session !== undefined,
    async share(pid) {
      const owners = JSON.stringify([process.pid, pid].map(identityOf).filter(Boolean));
      await catalog.write((tx) => tx.updateTable('holds').set({ owners }).where('id', '=', id).execute(), {
        quiet: true,
      });
    },
    release: () => catalog.write((tx) => deleteHold(tx, catalog.desk, id)),
  };
}

/** Runs a command under a hold, on this process's own streams, and returns its exit code as a shell would. */
export async function runHeld(hold: Hold, [file = '', ...args]: readonly string[], stdout: 1 | 2 = 1): Promise<number> {
  const child = execa(file, args, {
    stdio: ['inherit', stdout, 'inherit'],
    reject: false,
    cleanup: false,
    forceKillAfterDelay: false,
  });
  const forward = (signal: NodeJS.Signals): boolean => child.kill(signal);
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
  for (const signal of signals) process.on(signal, forward);
  try {
    // The hold ends with this process in any case, so a catalog that is down must not cost the command's result.
    if (child.pid) await hold.share(child.pid).catch(() => {});
    const { exitCode, signal, code } = await child;
    if (signal) return 128 + constants.signals[signal];
    if (exitCode !== undefined) return exitCode;
    throw new LullError(code === 'ENOENT' ? 127 : 126, `Cannot run ${file}: ${code}. Check its name and PATH.`);
  } finally {
    for (const signal of signals) process.off(signal, forward);
    await hold.release().catch(() => {});
  }
}
