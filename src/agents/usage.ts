import type { Usage } from './adapter.ts';

/** Null for no tokens at all: no answer is free, so that is a provider which does not count. */
export function sumUsage(parts: Iterable<Usage | null>): Usage | null {
  const sum: Usage = { tokens: 0, cacheReadTokens: 0, cost: null };
  for (const part of parts) {
    sum.tokens += part?.tokens ?? 0;
    sum.cacheReadTokens += part?.cacheReadTokens ?? 0;
    if (part?.cost && Number.isFinite(part.cost) && part.cost > 0) sum.cost = (sum.cost ?? 0) + part.cost;
  }
  return sum.tokens + sum.cacheReadTokens > 0 ? sum : null;
}

/** One turn's share of a conversation's totals. Totals that grew by less than `atLeast` tokens have begun anew. */
export function usageSince(totals: Usage, before: Usage | undefined, atLeast = 0): Usage | null {
  if (!before || totals.tokens - before.tokens < atLeast) return sumUsage([totals]);
  return sumUsage([
    {
      tokens: totals.tokens - before.tokens,
      cacheReadTokens: Math.max(0, totals.cacheReadTokens - before.cacheReadTokens),
      cost: Math.max(0, (totals.cost ?? 0) - (before.cost ?? 0)),
    },
  ]);
}

/** Adds up counts from a stream. What is no count adds nothing. */
export function count(...values: unknown[]): number {
  return values.reduce<number>(
    (sum, value) => (Number.isSafeInteger(value) ? sum + Math.max(0, Number(value)) : sum),
    0,
  );
}
