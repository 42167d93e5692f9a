// What a note owes to Beads is recorded in the transaction that changes the note. src/beads pays it.
import type { ExpressionBuilder, ExpressionWrapper, SqlBool } from 'kysely';
import type { Db, Row, Tables } from '../catalog/schema.ts';

type Debt = Partial<Pick<Row<'beads_outbox'>, 'reopen' | 'reprioritize' | 'attempts' | 'last_error' | 'next_at'>>;

/** Puts the note in the outbox, due at once. Returns false, and does nothing, for a note that is not in Beads. */
export async function oweIssue(tx: Db, note: string, debt: Debt = {}): Promise<boolean> {
  const link = await tx
    .updateTable('beads_links')
    .set((eb) => ({ version: eb('version', '+', 1) }))
    .where('note', '=', note)
    .returning('tool')
    .executeTakeFirst();
  if (!link) return false;
  await tx
    .insertInto('beads_outbox')
    .values({ note, tool: link.tool, ...debt })
    .onConflict((conflict) => conflict.column('note').doUpdateSet({ next_at: 0, ...debt }))
    .execute();
  return true;
}

/** Owes a note its issue. The id is random, not the note's own: another catalog has an `als-1` too. */
export async function enrolNote(tx: Db, note: string, tool: string): Promise<void> {
  await tx
    .insertInto('beads_links')
    .values({ note, tool, token: crypto.randomUUID().slice(-10) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await oweIssue(tx, note);
}

/** A condition on `notes`. A note is not ready for a seat while its issue lags behind it. */
export function owesNothing(eb: ExpressionBuilder<Tables, 'notes'>): ExpressionWrapper<Tables, 'notes', SqlBool> {
  return eb.not(eb.exists(eb.selectFrom('beads_outbox').select('note').whereRef('beads_outbox.note', '=', 'notes.id')));
}
