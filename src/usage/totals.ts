// Adds up the prompt ledger. SQL sums one day at a time, as a day on the local clock is not always 24 hours long.
import { localIso } from '../base/time.ts';
import type { Db } from '../catalog/schema.ts';
import type { Spending } from '../session/audit.ts';

export interface Total extends Spending {
  /** They are reported, but do not count as tokens. */
  cacheReadTokens: number | null;
}

export interface Totals {
  total: Total;
  bySeat: ({ seat: string } & Total)[];
  /** A goal with no note has no tool. */
  byTool: ({ tool: string | null } & Total)[];
  byReason: ({ reason: string } & Total)[];
  /** Days on the local clock, as `2031-04-09`. */
  byDay: ({ day: string } & Total)[];
}

const nothing: Total = { prompts: 0, tokens: null, cacheReadTokens: null, cost: null, unmeteredTurns: 0 };

/** Unknown stays unknown until something is known. */
function plus(a: number | null, b: number | null): number | null {
  return a === null ? b : a + (b ?? 0);
}

function add(a: Total, b: Total): Total {
  return {
    prompts: a.prompts + b.prompts,
    tokens: plus(a.tokens, b.tokens),
    cacheReadTokens: plus(a.cacheReadTokens, b.cacheReadTokens),
    cost: plus(a.cost, b.cost),
    unmeteredTurns: a.unmeteredTurns + b.unmeteredTurns,
  };
}

type Sum = Total & { seat: string; tool: string | null; reason: string; day: string };

export async function firstPromptAt(tx: Db, desk: string, fromMs: number): Promise<number | undefined> {
  const turns = tx.selectFrom('turns').select('started_at').where('desk', '=', desk);
  return (await turns.where('started_at', '>=', fromMs).orderBy('started_at').limit(1).executeTakeFirst())?.started_at;
}

async function readSums(tx: Db, desk: string, sinceMs: number): Promise<Sum[]> {
  const days: Sum[][] = [];
  for (let fromMs = await firstPromptAt(tx, desk, sinceMs); fromMs !== undefined; ) {
    const day = localIso(fromMs).slice(0, 10);
    const midnightMs = new Date(fromMs).setHours(24, 0, 0, 0);
    const sums = await tx
      .selectFrom('turns')
      .select(({ fn, cast }) => [
        'seat',
        'tool',
        'reason',
        fn.countAll<number>().as('prompts'),
        fn.count<number>('tokens').as('metered'),
        // PostgreSQL sums whole numbers into a decimal, which arrives as text.
        cast<number | null>(fn.sum('tokens'), 'bigint').as('tokens'),
        cast<number | null>(fn.sum('cache_read_tokens'), 'bigint').as('cacheReadTokens'),
        fn.sum<number | null>('cost').as('cost'),
      ])
      .where('desk', '=', desk)
      .where('started_at', '>=', fromMs)
      .where('started_at', '<', midnightMs)
      .groupBy(['seat', 'tool', 'reason'])
      .execute();
    days.push(sums.map((sum) => ({ ...sum, day, unmeteredTurns: sum.prompts - sum.metered })));
    fromMs = await firstPromptAt(tx, desk, midnightMs);
  }
  return days.flat();
}

/** A prompt that no model took is a true zero, which must not make the unknown beside it look like one. */
function finished(total: Total): Total {
  const unknown = total.unmeteredTurns > 0 && !total.tokens;
  const cost = total.cost || (total.tokens || unknown ? null : 0);
  return unknown
    ? { ...total, tokens: null, cacheReadTokens: null, cost }
    : { ...total, tokens: total.tokens ?? 0, cacheReadTokens: total.cacheReadTokens ?? 0, cost };
}

/** `builder-2` comes before `builder-10`. */
export function byName(a: string | null, b: string | null): number {
  const padded = (name: string | null): string => (name ?? '').replace(/\d+$/, (digits) => digits.padStart(9, '0'));
  return padded(a) < padded(b) ? -1 : 1;
}

function totalsBy<Key extends Exclude<keyof Sum, keyof Total>>(sums: Sum[], key: Key): (Pick<Sum, Key> & Total)[] {
  const groups = new Map<string | null, Total>();
  for (const sum of sums) groups.set(sum[key], add(groups.get(sum[key]) ?? nothing, sum));
  return [...groups]
    .sort(([a], [b]) => byName(a, b))
    .map(([name, total]) => ({ [key]: name, ...finished(total) }) as Pick<Sum, Key> & Total);
}

export async function readTotals(tx: Db, desk: string, sinceMs: number): Promise<Totals> {
  const sums = await readSums(tx, desk, sinceMs);
  return {
    total: finished(sums.reduce(add, nothing)),
    bySeat: totalsBy(sums, 'seat'),
    byTool: totalsBy(sums, 'tool'),
    byReason: totalsBy(sums, 'reason'),
    byDay: totalsBy(sums, 'day'),
  };
}
