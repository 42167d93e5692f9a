import { limits } from '../base/limits.ts';
import { oneLine } from '../base/text.ts';
import { iso } from '../base/time.ts';
import type { Db, Row, StopReason } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Evidence, Item } from '../idle/evidence.ts';
import { purgeMail } from '../mail/retention.ts';
import { type PurgeResult, type StoppedUnit, spendingOf, writeAudit } from './audit.ts';

/** What was seen and done outside the catalog as a session ended. */
export interface Closing {
  session: string;
  at: number;
  /** It holds unless the catalog has recorded a decision to stop. */
  reason: StopReason;
  units?: StoppedUnit[];
  purge?: PurgeResult;
}

async function endedNotes(tx: Db, session: Row<'sessions'>, state: 'merged' | 'failed'): Promise<[Item[], number]> {
  const runs = tx
    .selectFrom('runs')
    .where('runs.state', '=', state)
    .where('desk', '=', session.desk)
    .where('runs.updated_at', '>=', session.started_at);
  const { count } = await runs.select((eb) => eb.fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
  const notes = await runs
    .innerJoin('notes', 'notes.id', 'runs.note')
    .select(['notes.id', 'title', 'detail'])
    .orderBy('runs.updated_at')
    .limit(limits.listedItems)
    .execute();
  return [
    notes.map(({ id, title, detail }) => ({ id, detail: oneLine(detail ? `${title}: ${detail}` : title, 200) })),
    count,
  ];
}

/** Ends all that lives only as long as a session, and writes its one receipt. */
export async function writeReceipt(
  tx: Db,
  session: Row<'sessions'>,
  config: Config,
  closing: Closing,
  seen: { evidence: Evidence[]; parked: Item[] },
): Promise<void> {
  const { desk } = session;
  // A drain that was cut short did not end for its own reason.
  const reason = (session.state === 'stopping' && session.reason) || closing.reason;
  const mailPurged = await purgeMail(tx, desk, config);
  await tx.deleteFrom('holds').where('desk', '=', desk).execute();
  await tx
    .updateTable('sessions')
    .set({ state: 'closed', reason, evidence: null })
    .where('id', '=', session.id)
    .execute();
  const [merged, mergedCount] = await endedNotes(tx, session, 'merged');
  const [failed, failedCount] = await endedNotes(tx, session, 'failed');
  await writeAudit(tx, desk, closing.at, {
    kind: 'stop',
    session: session.id,
    reason,
    desk: config.desk.name,
    startedAt: iso(session.started_at),
    evidence: session.evidence ? JSON.parse(session.evidence) : seen.evidence,
    units: closing.units ?? [],
    mailPurged,
    purge: closing.purge ?? null,
    ...spendingOf(session),
    merged,
    mergedCount,
    failed,
    failedCount,
    parked: seen.parked,
  });
}
