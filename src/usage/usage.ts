// `lull usage`: the prompt ledger of this desk.
import { iso } from '../base/time.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { readTimeline, type Timeline } from './timeline.ts';
import { readTotals, type Totals } from './totals.ts';

export interface Prompt
  extends Pick<Row<'turns'>, 'id' | 'session' | 'seat' | 'goal' | 'note' | 'tool' | 'reason' | 'detail'> {
  at: string;
  /** Both are null while its turn runs. */
  outcome: Row<'turns'>['outcome'];
  durationMs: number | null;
  /** Null is unknown, not zero. */
  tokens: number | null;
  cacheReadTokens: number | null;
  cost: number | null;
}

export interface UsageQuery {
  /** How far to look back. `Infinity` takes the whole ledger. */
  periodMs?: number;
  /** How many of the newest prompts to list. The totals count them all. */
  prompts?: number;
}

export interface UsageReport extends Totals {
  /** Null for the whole ledger. */
  since: string | null;
  /** Oldest first. */
  prompts: Prompt[];
  timeline: Timeline | null;
}

const weekMs = 7 * 24 * 3_600_000;

async function readPrompts(tx: Db, desk: string, sinceMs: number, count: number): Promise<Prompt[]> {
  const turns = await tx
    .selectFrom('turns')
    .select(['id', 'session', 'seat', 'goal', 'note', 'tool', 'reason', 'outcome', 'detail', 'started_at', 'ended_at'])
    .select(['tokens', 'cache_read_tokens as cacheReadTokens', 'cost'])
    .where('desk', '=', desk)
    .where('started_at', '>=', sinceMs)
    .orderBy('started_at', 'desc')
    .orderBy('id', 'desc')
    .limit(count)
    .execute();
  return turns.reverse().map(({ started_at, ended_at, ...turn }) => ({
    ...turn,
    at: iso(started_at),
    durationMs: ended_at === null ? null : Math.max(0, ended_at - started_at),
  }));
}

export async function readUsage(
  context: Context,
  { periodMs = weekMs, prompts = 1000 }: UsageQuery = {},
): Promise<UsageReport> {
  const catalog = await context.catalog();
  const nowMs = Date.now();
  const sinceMs = Math.max(0, Math.floor(nowMs - periodMs));
  return catalog.read(async (tx) => ({
    since: sinceMs > 0 ? iso(sinceMs) : null,
    prompts: await readPrompts(tx, catalog.desk, sinceMs, prompts),
    ...(await readTotals(tx, catalog.desk, sinceMs)),
    timeline: await readTimeline(tx, catalog.desk, sinceMs, nowMs),
  }));
}
