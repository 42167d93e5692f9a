import { now } from '../base/time.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { StopReason } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import { type Decision, decide, objectionTo, type StopMode } from '../idle/decide.ts';
import { type Outside, readWork } from '../idle/snapshot.ts';
import { targetUnit } from '../systemd/names.ts';
import { readSessionFile } from './file.ts';
import { withLifecycleLock } from './phase.ts';

export interface StopRequest {
  session: string;
  mode: StopMode;
  reason: StopReason;
}

/**
 * The last look and the record that says "stopping", in one transaction: work that races with it is either seen, or
 * finds the session closed to it. A drain that cannot stop yet is recorded as such. Returns the decision if it objects.
 */
export function recordStop(
  { paths }: Pick<Context, 'paths'>,
  config: Config,
  catalog: Catalog,
  outside: Outside,
  request: StopRequest,
): Promise<Decision | undefined> {
  return catalog.write(async (tx) => {
    const work = await readWork(tx, paths, catalog.desk, config);
    const { session } = work.floor;
    if (session?.id !== request.session || session.state === 'stopping') return undefined;
    const decision = decide({ ...work, ...outside }, config, now());
    const reason = (request.mode === 'drain' && session.reason) || request.reason;
    const row = tx.updateTable('sessions').where('id', '=', session.id);
    if (objectionTo(request.mode, decision) === undefined) {
      await row.set({ state: 'stopping', reason, evidence: JSON.stringify(decision.evidence) }).execute();
      return undefined;
    }
    if (request.mode === 'drain') await row.set({ state: 'draining', reason }).execute();
    return decision;
  });
}

/** Hands a recorded stop to systemd, which finishes it whatever becomes of the caller. No later start cancels it. */
export function carryOutStop(context: Context, session: string): Promise<void> {
  return withLifecycleLock(context, async () => {
    // A slow caller must not stop the next session.
    if (readSessionFile(context.paths)?.id === session) await context.manager.stop(targetUnit, 'replace-irreversibly');
  });
}
