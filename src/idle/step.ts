// What the idle watch does about one snapshot, as far as the catalog is concerned.
import { now } from '../base/time.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Config } from '../config/config.ts';
import { spentBudget } from '../goals/plan.ts';
import type { StopRequest } from '../session/record-stop.ts';
import { noteActivity } from '../session/row.ts';
import { type Decision, decide, objectionTo } from './decide.ts';
import type { Snapshot, Work } from './snapshot.ts';

/** Records that sources have turned busy or clear, and drops dead holds. Returns whether it wrote. */
export async function recordSighting(
  catalog: Catalog,
  { floor, holds }: Work,
  { blockers }: Decision,
): Promise<boolean> {
  const { session } = floor;
  const busy = blockers.length > 0 ? 1 : 0;
  const dead = holds.filter(({ alive }) => !alive).map(({ id }) => id);
  if (!session || (session.seen_busy === busy && dead.length === 0)) return false;
  await catalog.write(async (tx) => {
    if (dead.length > 0) await tx.deleteFrom('holds').where('id', 'in', dead).execute();
    await tx.updateTable('sessions').set({ seen_busy: busy }).where('id', '=', session.id).execute();
    await noteActivity(tx, catalog.desk);
  });
  return true;
}

/** The stop or drain that the watch should now record, if any. */
export function dueStop(snapshot: Snapshot, config: Config): StopRequest | undefined {
  const session = 'floor' in snapshot ? snapshot.floor.session : undefined;
  if (!session || snapshot.phase !== 'on' || session.state === 'stopping') return undefined;
  const decision = decide(snapshot, config, now());
  const drain = { session: session.id, mode: 'drain', reason: 'budget' } as const;
  if (session.state === 'draining') return objectionTo('drain', decision) ? undefined : drain;
  if (spentBudget(session, config)) return drain;
  return objectionTo('if-idle', decision) ? undefined : { session: session.id, mode: 'if-idle', reason: 'idle' };
}
