import { now } from '../base/time.ts';
import { type Db, type Row, unclosedStates } from '../catalog/schema.ts';

/** The desk's factory session that has no receipt yet. Work may be claimed only while its state is `open`. */
export function currentSession(tx: Db, desk: string): Promise<Row<'sessions'> | undefined> {
  return tx
    .selectFrom('sessions')
    .selectAll()
    .where('desk', '=', desk)
    .where('state', 'in', unclosedStates)
    .executeTakeFirst();
}

/** Restarts the grace period. Every transaction that starts or ends work calls it, so no work slips between looks. */
export async function noteActivity(tx: Db, desk: string): Promise<void> {
  const { epochMs, monotonicMs } = now();
  await tx
    .updateTable('sessions')
    .set({ active_at: epochMs, active_monotonic: monotonicMs })
    .where('desk', '=', desk)
    .where('state', 'in', unclosedStates)
    .execute();
}
