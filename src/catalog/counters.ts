import type { Db } from './schema.ts';

/** The next number of a series, from 1. */
export async function nextNumber(tx: Db, name: string): Promise<number> {
  const { last } = await tx
    .insertInto('counters')
    .values({ name, last: 1 })
    .onConflict((conflict) => conflict.column('name').doUpdateSet((eb) => ({ last: eb('counters.last', '+', 1) })))
    .returning('last')
    .executeTakeFirstOrThrow();
  return last;
}
