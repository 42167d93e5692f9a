// What each seat did over time, in equal steps.
import { sql } from 'kysely';
import { iso } from '../base/time.ts';
import type { Db } from '../catalog/schema.ts';
import { byName, firstPromptAt } from './totals.ts';

/** A step shows the busiest thing that happened in it. A seat waits while the factory is on and it has no turn. */
export type Activity = 'working' | 'waiting' | 'off';

export interface Timeline {
  from: string;
  to: string;
  stepMs: number;
  /** `working` while any seat is. */
  factory: Activity[];
  seats: { seat: string; steps: Activity[] }[];
}

const stepCount = 60;

function readSessions(tx: Db, desk: string, sinceMs: number): Promise<{ started_at: number; at: number | null }[]> {
  return tx
    .selectFrom('sessions')
    .leftJoin('audit', (join) => join.onRef('audit.session', '=', 'sessions.id').on('audit.kind', '=', 'stop'))
    .select(['sessions.started_at', 'audit.at'])
    .where('sessions.desk', '=', desk)
    .where((eb) => eb('audit.at', '>=', sinceMs).or('sessions.state', '!=', 'closed'))
    .orderBy('sessions.started_at')
    .execute();
}

async function lastTurnEnd(tx: Db, desk: string, nowMs: number): Promise<number> {
  const turns = tx.selectFrom('turns').select('ended_at').where('desk', '=', desk);
  const last = await turns.orderBy('started_at', 'desc').limit(1).executeTakeFirst();
  return last ? (last.ended_at ?? nowMs) : 0;
}

/** From the first session or prompt since `sinceMs` until a little after the last; null if there was none. */
export async function readTimeline(tx: Db, desk: string, sinceMs: number, nowMs: number): Promise<Timeline | null> {
  const sessions = await readSessions(tx, desk, sinceMs);
  const firstMs = Math.min(sessions[0]?.started_at ?? nowMs, (await firstPromptAt(tx, desk, sinceMs)) ?? nowMs);
  const fromMs = Math.max(sinceMs, firstMs);
  if (fromMs >= nowMs) return null;
  const lastMs = Math.max(
    fromMs,
    sessions.length > 0 ? (sessions.at(-1)?.at ?? nowMs) : 0,
    await lastTurnEnd(tx, desk, nowMs),
  );
  // Days of being off would squeeze the work into one step.
  const toMs = Math.min(nowMs, lastMs + Math.ceil((lastMs - fromMs) / 5));
  const stepMs = Math.ceil((toMs - fromMs + 1) / stepCount);
  const stepAt = (ms: number): number => Math.max(0, Math.floor((ms - fromMs) / stepMs));
  const base = Array<Activity>(stepCount).fill('off');
  for (const { started_at, at } of sessions) base.fill('waiting', stepAt(started_at), stepAt(at ?? nowMs) + 1);

  // Literals, so that both engines divide whole numbers.
  const [from, step, now] = [fromMs, stepMs, nowMs].map((ms) => sql.lit(ms));
  const spans = await tx
    .selectFrom('turns')
    .select([
      'seat',
      sql<number>`(started_at - ${from}) / ${step}`.as('begins'),
      sql<number>`(coalesce(ended_at, ${now}) - ${from}) / ${step}`.as('ends'),
    ])
    .distinct()
    .where('desk', '=', desk)
    .where('started_at', '>=', fromMs)
    .execute();
  const factory = [...base];
  const seats = new Map<string, Activity[]>();
  for (const { seat, begins, ends } of spans) {
    const last = Math.max(begins, ends);
    seats.set(seat, (seats.get(seat) ?? [...base]).fill('working', begins, last + 1));
    // A person's own pi also works while the factory is off.
    for (let index = begins; index <= Math.min(last, stepCount - 1); index++)
      if (base[index] !== 'off') factory[index] = 'working';
  }
  return {
    from: iso(fromMs),
    to: iso(toMs),
    stepMs,
    factory,
    seats: [...seats].sort(([a], [b]) => byName(a, b)).map(([seat, steps]) => ({ seat, steps })),
  };
}
