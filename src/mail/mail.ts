import { badUsage, refused } from '../base/errors.ts';
import { requireText } from '../base/limits.ts';
import { iso } from '../base/time.ts';
import type { Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { isOpen } from '../goals/machine.ts';
import { findSeat } from '../seat-keeper/seats.ts';
import { readPhase } from '../session/phase.ts';
import { currentSession } from '../session/row.ts';
import { purgeMail } from './retention.ts';

export interface Mail {
  id: number;
  from: string;
  to: string;
  text: string;
  at: string;
  state: Row<'mail'>['state'];
}

function mailOf({ id, sender, recipient, text, at, state }: Row<'mail'>): Mail {
  return { id, from: sender, to: recipient, text, at: iso(at), state };
}

/** Who this caller acts as: a seat inside a turn, else the desk's person. */
function actorOf(context: Context): string {
  return context.env.LULL_SEAT || context.env.LULL_ACTOR || context.config().desk.actor;
}

/** `to` is a seat, an open goal or its note, or else a person, who reads it with `listMail`. */
export async function sendMail(context: Context, to: string, text: string): Promise<Mail> {
  if (!/^[^\p{Cc}]{1,200}$/u.test(to))
    throw badUsage('Cannot send: the recipient must be a name of up to 200 characters.');
  requireText('The mail', text);
  const off = (): Error =>
    refused('Cannot send: the factory is off, and mail does not outlast a stop. File a note, or run "lull start".');
  const fromAgent = Boolean(context.env.LULL_SEAT);
  const sender = actorOf(context);
  // A turn is proof enough of a running factory, and its sandbox may hide the bus.
  if (!fromAgent && ['off', 'stopping'].includes((await readPhase(context)).phase)) throw off();
  const catalog = await context.catalog();
  const { desk } = catalog;
  const row = await catalog.write(async (tx) => {
    const session = await currentSession(tx, desk);
    if (!session || session.state === 'stopping') throw off();
    // Bound now, so that mail for a seat's goal cannot reach the goal that replaces it.
    const seat = await findSeat(tx, desk, to);
    const candidates = await tx
      .selectFrom('goals')
      .select(['id', 'desk', 'state'])
      .where((eb) => eb('id', '=', seat?.goal ?? to).or('note', '=', to))
      .execute();
    const goal = candidates.find((each) => each.desk === desk && isOpen(each))?.id;
    return tx
      .insertInto('mail')
      .values({ desk, sender, from_agent: fromAgent ? 1 : 0, recipient: to, text, at: Date.now(), state: 'sent', goal })
      .returningAll()
      .executeTakeFirstOrThrow();
  });
  return mailOf(row);
}

/** Oldest first. */
export async function listMail(context: Context, to?: string): Promise<Mail[]> {
  const catalog = await context.catalog();
  const rows = await catalog.read((tx) =>
    tx
      .selectFrom('mail')
      .selectAll()
      .where('desk', '=', catalog.desk)
      .$if(to !== undefined, (query) => query.where('recipient', '=', to ?? ''))
      .orderBy('id')
      .execute(),
  );
  return rows.map(mailOf);
}

export async function purgeAllMail(context: Context): Promise<{ purged: number }> {
  const config = context.config();
  const catalog = await context.catalog(config.catalog);
  return { purged: await catalog.write((tx) => purgeMail(tx, catalog.desk, config)) };
}
