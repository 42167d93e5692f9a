import { iso } from '../base/time.ts';
import type { Db, Row, StopReason } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import type { Evidence, Item } from '../idle/evidence.ts';

/** A unit as it was seen after the stop. */
export interface StoppedUnit {
  name: string;
  active: string;
  sub: string;
  /** systemd's word for how it ended, such as `success` or `timeout`. */
  result: string;
  /** It was still there at the stop timeout, and got SIGKILL. */
  killed: boolean;
  /** Processes in its cgroup. */
  processes: number;
}

export interface PurgeResult {
  ok: boolean;
  exitCode: number | null;
  output: string;
}

export interface Spending {
  prompts: number;
  /** Null if turns ran and none of them reported any. */
  tokens: number | null;
  cost: number | null;
  /** Turns whose tokens are missing from the total. */
  unmeteredTurns: number;
}

export interface StartRecord {
  kind: 'start';
  at: string;
  session: string;
  desk: string;
}

export interface Receipt extends Spending {
  kind: 'stop';
  at: string;
  session: string;
  desk: string;
  startedAt: string;
  reason: StopReason;
  evidence: Evidence[];
  units: StoppedUnit[];
  mailPurged: number;
  /** The result of `[stop] purge`, if lull.ini has one. */
  purge: PurgeResult | null;
  /** The first of the notes that merged or failed in this session, and how many did. */
  merged: Item[];
  mergedCount: number;
  failed: Item[];
  failedCount: number;
  parked: Item[];
}

export type AuditRecord = StartRecord | Receipt;

export function spendingOf(session: Row<'sessions'>): Spending {
  const { prompts, tokens, cost, unmetered, unpriced } = session;
  return {
    prompts,
    tokens: unmetered > 0 && tokens === 0 ? null : tokens,
    cost: unpriced > 0 && cost === 0 ? null : cost,
    unmeteredTurns: unmetered,
  };
}

type Body<T> = T extends AuditRecord ? Omit<T, 'at'> : never;

export async function writeAudit(tx: Db, desk: string, at: number, record: Body<AuditRecord>): Promise<void> {
  const { kind, session, ...body } = record;
  await tx
    .insertInto('audit')
    .values({ desk, session, kind, at, body: JSON.stringify(body) })
    .execute();
}

function recordOf({ kind, at, session, body }: Row<'audit'>): AuditRecord {
  return { kind, at: iso(at), session, ...JSON.parse(body) };
}

/** The desk's newest receipt, or that of one session. */
export async function findReceipt(tx: Db, desk: string, session?: string): Promise<Receipt | undefined> {
  const receipts = tx.selectFrom('audit').selectAll().where('kind', '=', 'stop');
  const query = session ? receipts.where('session', '=', session) : receipts.where('desk', '=', desk);
  const row = await query.orderBy('id', 'desc').limit(1).executeTakeFirst();
  return row && (recordOf(row) as Receipt);
}

/** Starts and receipts, oldest first: this desk's, or with `fleet` those of every desk. */
export async function readAudit(context: Context, { fleet = false } = {}): Promise<AuditRecord[]> {
  const catalog = await context.catalog();
  const rows = await catalog.read((tx) =>
    tx
      .selectFrom('audit')
      .selectAll()
      .$if(!fleet, (query) => query.where('desk', '=', catalog.desk))
      .orderBy('id')
      .execute(),
  );
  return rows.map(recordOf);
}
