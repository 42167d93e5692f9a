import type { Context } from '../context.ts';
import { isDown } from '../systemd/manager.ts';
import { mendUnit, sessionUnit, sliceUnit, targetUnit, watchUnit } from '../systemd/names.ts';
import { readSessionFile } from './file.ts';
import { readPhase, withLifecycleLock } from './phase.ts';

/** Gives a session whose units are gone its purge and its receipt. It throws while the catalog is still out of reach. */
export async function finishDeadSession(context: Context, { fromMendUnit = false } = {}): Promise<void> {
  const { paths, manager } = context;
  if (!readSessionFile(paths) || !manager.link.exists) return;
  await withLifecycleLock(context, async () => {
    const { phase, units } = await readPhase(context);
    if (phase !== 'off' || !readSessionFile(paths)) return;
    await (await import('./close.ts')).closeSession(context);
    await manager.resetFailed(sessionUnit);
    await manager.stop(sliceUnit, 'fail').catch(() => {});
    if (!fromMendUnit && units.get(mendUnit)?.sub === 'auto-restart') await manager.stop(mendUnit);
  });
}

/** The job of `lull-mend.service`. */
export async function mend(context: Context): Promise<void> {
  const { phase, units } = await readPhase(context);
  const session = readSessionFile(context.paths)?.id;
  if (phase === 'off') return finishDeadSession(context, { fromMendUnit: true });
  const watch = units.get(watchUnit);
  if (phase === 'stopping' || !session || !isDown(watch && { ...watch, job: '' })) return;
  try {
    const { recordStop } = await import('./record-stop.ts');
    const request = { session, mode: 'force', reason: 'crash' } as const;
    await recordStop(context, context.config(), await context.catalog(), { phase, units, polled: [] }, request);
  } finally {
    await context.manager.stop(targetUnit, 'replace-irreversibly');
  }
}
