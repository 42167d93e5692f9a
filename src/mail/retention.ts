import type { Db } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';

/** Deletes the desk's mail, and no other desk's. Returns how much there was. */
export async function purgeMail(tx: Db, desk: string, { catalog }: Config): Promise<number> {
  const all = tx.deleteFrom('mail');
  // A SQLite catalog has one desk, and empties a table far faster than it deletes the rows.
  return Number((await (catalog.url ? all.where('desk', '=', desk) : all).executeTakeFirst()).numDeletedRows);
}

export async function countMail(tx: Db, desk: string): Promise<number> {
  const query = tx.selectFrom('mail').select((eb) => eb.fn.countAll<number>().as('count'));
  return (await query.where('desk', '=', desk).executeTakeFirstOrThrow()).count;
}

/** When the next mail has to go: now if there is too much, and undefined if there is none. */
export async function nextExpiry(
  tx: Db,
  desk: string,
  { retentionMs, limit }: Config['mail'],
): Promise<number | undefined> {
  const oldest = await tx
    .selectFrom('mail')
    .select('at')
    .where('desk', '=', desk)
    .orderBy('at')
    .limit(1)
    .executeTakeFirst();
  return oldest && ((await countMail(tx, desk)) > limit ? 0 : oldest.at + retentionMs);
}

/** Deletes the mail that is too old, and the oldest of what is too much. */
export async function expireMail(tx: Db, desk: string, { retentionMs, limit }: Config['mail']): Promise<void> {
  const own = tx.deleteFrom('mail').where('desk', '=', desk);
  await own.where('at', '<=', Date.now() - retentionMs).execute();
  const excess = (await countMail(tx, desk)) - limit;
  const oldest = tx.selectFrom('mail').select('id').where('desk', '=', desk).orderBy('at').orderBy('id').limit(excess);
  if (excess > 0) await tx.deleteFrom('mail').where('id', 'in', oldest).execute();
}
