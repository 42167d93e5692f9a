import { limits } from '../base/limits.ts';
import type { Paths } from '../base/paths.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import { readFloor } from '../goals/floor.ts';
import { acceptsWork, plan } from '../goals/plan.ts';
import { applyEvent, type GoalRow, goalById, limitsOf } from '../goals/store.ts';

export interface ClaimedTurn {
  turn: Row<'turns'>;
  goal: GoalRow;
  mail: Pick<Row<'mail'>, 'sender' | 'text'>[];
}

async function takeMail(tx: Db, turn: Row<'turns'>): Promise<ClaimedTurn['mail']> {
  const own = { desk: turn.desk, state: 'delivered', goal: turn.goal } as const;
  const sizes = await tx
    .selectFrom('mail')
    .select((eb) => ['id', eb.fn<number>('octet_length', ['text']).as('bytes')])
    .where((eb) => eb.and(own))
    .orderBy('id')
    .execute();
  let roomBytes = limits.promptMailBytes;
  let lastId = sizes[0]?.id;
  for (const { id, bytes } of sizes) {
    roomBytes -= bytes;
    if (roomBytes >= 0) lastId = id;
  }
  if (lastId === undefined) return [];
  const mail = await tx
    .updateTable('mail')
    .set({ state: 'read', turn: turn.id })
    .where((eb) => eb.and(own))
    .where('id', '<=', lastId)
    .returning(['id', 'sender', 'text'])
    .execute();
  return mail.sort((a, b) => a.id - b.id);
}

/** Writes the ledger row of the next turn that is due, if any is. Nothing is sent without such a row. */
export async function claimTurn(tx: Db, paths: Paths, desk: string, config: Config): Promise<ClaimedTurn | undefined> {
  const floor = await readFloor(tx, paths, desk);
  const step = plan(floor, config, Date.now()).steps.find((each) => each.kind === 'prompt');
  if (!step || !floor.session || !acceptsWork(floor, config)) return undefined;
  const { seat, reason } = step;
  const { id, note, inbox } = step.goal;
  const tool = note && (await tx.selectFrom('notes').select('tool').where('id', '=', note).executeTakeFirst())?.tool;
  const turn = await tx
    .insertInto('turns')
    .values({
      session: floor.session.id,
      desk,
      seat,
      goal: id,
      note,
      tool,
      reason,
      state: 'starting',
      started_at: Date.now(),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  await tx
    .updateTable('sessions')
    .set((eb) => ({ prompts: eb('prompts', '+', 1) }))
    .where('id', '=', floor.session.id)
    .execute();
  const seats = tx.updateTable('seats').where('desk', '=', desk);
  await seats.set({ goal: null }).where('goal', '=', id).execute();
  await seats.set({ goal: id, fence: turn.id }).where('name', '=', seat).execute();
  const before = { ...(await goalById(tx, id)), seat };
  const goal = await applyEvent(tx, before, { type: 'prompt', reason, inbox }, limitsOf(config, before));
  return { turn, goal, mail: await takeMail(tx, turn) };
}
