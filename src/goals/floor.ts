import { existsSync } from 'node:fs';
import type { Paths } from '../base/paths.ts';
import type { Db, Row } from '../catalog/schema.ts';
import { espsOffPath } from '../esps/flag.ts';
import { currentSession } from '../session/row.ts';
import type { Inbox } from './machine.ts';

/** The role of a goal in a person's own pi, which the factory leaves alone. No role in lull.ini can have this name. */
export const interactiveRole = 'pi:interactive';

const goalColumns = ['id', 'seat', 'role', 'note', 'state', 'due', 'deadline', 'mail_wakes', 'not_before'] as const;

export type FloorGoal = Pick<Row<'goals'>, (typeof goalColumns)[number]> & {
  inbox: Inbox;
  /** As `inbox`, with the mail that the broker is yet to deliver. */
  expected: Inbox;
};

/** All that decides which seat is prompted next. */
export interface Floor {
  session: Row<'sessions'> | undefined;
  espsOff: boolean;
  /** `parked` says that the seat's last goal is still open, and may want the seat again. */
  seats: (Row<'seats'> & { parked: boolean })[];
  /** The goals that are active, have a deadline or have mail, oldest first. */
  goals: FloorGoal[];
  turns: Row<'turns'>[];
  /** The runs that the dispatcher or the refinery has in hand. */
  runs: Pick<Row<'runs'>, 'id' | 'note' | 'tool' | 'seat' | 'state' | 'parked'>[];
  pauses: Row<'role_pauses'>[];
  /** Mail that is ready for the broker to deliver. */
  routes: { recipient: string; goal: string }[];
}

export function liveTurns(tx: Db, desk: string): Promise<Row<'turns'>[]> {
  return tx
    .selectFrom('turns')
    .selectAll()
    .where('desk', '=', desk)
    .where('state', 'in', ['starting', 'running'])
    .where('session', 'is not', null)
    .execute();
}

async function readSeats(tx: Db, desk: string): Promise<(Floor['seats'][number] & { open: string | null })[]> {
  const seats = await tx
    .selectFrom('seats')
    .leftJoin('goals', (join) =>
      join.onRef('goals.id', '=', 'seats.goal').on('goals.state', 'not in', ['done', 'cleared']),
    )
    .selectAll('seats')
    .select('goals.id as open')
    .where('seats.desk', '=', desk)
    .execute();
  const number = (name: string): number => Number(name.slice(name.lastIndexOf('-') + 1));
  return seats.map((seat) => ({ ...seat, parked: seat.open !== null })).sort((a, b) => number(a.name) - number(b.name));
}

export async function readFloor(tx: Db, paths: Paths, desk: string): Promise<Floor> {
  const seats = await readSeats(tx, desk);
  const unread = await tx
    .selectFrom('mail')
    .select(['state', 'recipient', 'goal', 'from_agent'])
    .distinct()
    .where('desk', '=', desk)
    .where('state', 'in', ['sent', 'delivered'])
    .execute();
  const goalOfSeat = new Map(seats.map(({ name, open }) => [name, open]));
  const mail = unread.flatMap((each) => {
    const goal = each.goal ?? goalOfSeat.get(each.recipient);
    return goal ? [{ ...each, goal }] : [];
  });
  const inboxOf = (letters: typeof mail): Inbox =>
    letters.length === 0 ? 'none' : letters.every((letter) => letter.from_agent) ? 'agents' : 'person';

  const own = tx
    .selectFrom('goals')
    .select([...goalColumns, 'created_at'])
    .where('desk', '=', desk)
    .where('role', '!=', interactiveRole);
  const waiting = own.where('state', '=', 'waiting');
  const withMail = waiting.where('deadline', 'is', null).where('id', 'in', ['', ...mail.map(({ goal }) => goal)]);
  const goals = await own
    .where('state', '=', 'active')
    .unionAll(waiting.where('deadline', 'is not', null))
    .$if(mail.length > 0, (query) => query.unionAll(withMail))
    .execute();
  // Sorted in SQL, they might be found by walking every goal in order of age.
  goals.sort((a, b) => a.created_at - b.created_at);

  return {
    session: await currentSession(tx, desk),
    espsOff: existsSync(espsOffPath(paths)),
    seats,
    goals: goals.map((goal) => {
      const letters = mail.filter((letter) => letter.goal === goal.id);
      return {
        ...goal,
        inbox: inboxOf(letters.filter(({ state }) => state === 'delivered')),
        expected: inboxOf(letters),
      };
    }),
    turns: await liveTurns(tx, desk),
    runs: await tx
      .selectFrom('runs')
      .select(['id', 'note', 'tool', 'seat', 'state', 'parked'])
      .where('state', 'in', ['staging', 'submitted', 'gating'])
      .where('desk', '=', desk)
      .execute(),
    pauses: await tx.selectFrom('role_pauses').selectAll().where('desk', '=', desk).execute(),
    routes: mail.filter(({ state }) => state === 'sent'),
  };
}
