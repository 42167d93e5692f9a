import type { Db, Row } from '../catalog/schema.ts';
import { type Config, seatsOf } from '../config/config.ts';

/** Makes the desk's seats those of lull.ini. A goal whose seat goes away takes another of its role. */
export async function keepSeats(tx: Db, desk: string, config: Config): Promise<void> {
  const wanted = seatsOf(config);
  const found = new Set(
    (await tx.selectFrom('seats').select('name').where('desk', '=', desk).execute()).map(({ name }) => name),
  );
  for (const seat of wanted) {
    if (!found.delete(seat.name))
      await tx
        .insertInto('seats')
        .values({ desk, ...seat })
        .execute();
  }
  if (found.size > 0)
    await tx
      .deleteFrom('seats')
      .where('desk', '=', desk)
      .where('name', 'in', [...found])
      .execute();
}

export function findSeat(tx: Db, desk: string, name: string): Promise<Row<'seats'> | undefined> {
  return tx.selectFrom('seats').selectAll().where('desk', '=', desk).where('name', '=', name).executeTakeFirst();
}
