// The notes and goals that are not in anyone's hands. Each list is bounded, however large the catalog.
import { limits } from '../base/limits.ts';
import type { Db, Row } from '../catalog/schema.ts';
import { interactiveRole } from '../goals/floor.ts';
import { owesNothing } from '../notes/owed.ts';
import { finishedStates } from '../notes/state.ts';

export interface Backlog {
  /** The first ready notes of each tool, in the order that they will be taken. */
  queued: { id: string; tool: string }[];
  failed: Pick<Row<'notes'>, 'id' | 'detail'>[];
  /** Blocked notes, oldest first, each with a note that it comes after. */
  blocked: { id: string; after: string }[];
  /** Goals that are paused, blocked or in an untimed wait. */
  resting: Pick<Row<'goals'>, 'id' | 'note' | 'seat' | 'state' | 'detail' | 'next_check'>[];
}

/** One more than is listed, to know that there are more. */
const limit = limits.listedItems + 1;

async function readQueued(tx: Db): Promise<Backlog['queued']> {
  const queued: Backlog['queued'] = [];
  const notes = tx
    .selectFrom('notes')
    .select(['id', 'tool'])
    .$narrowType<{ tool: string }>()
    .where('state', '=', 'queued')
    .where(owesNothing);
  // Steps through the index from tool to tool, so one tool's long queue hides no other's.
  for (let after = ''; ; ) {
    const page = await notes
      .where('tool', '>', after)
      .orderBy('tool')
      .orderBy('priority')
      .orderBy('seq')
      .limit(limit)
      .execute();
    const last = page.at(-1)?.tool;
    if (page.length < limit || last === undefined) return [...queued, ...page];
    const whole = page[0]?.tool === last ? page : page.filter(({ tool }) => tool !== last);
    queued.push(...whole);
    after = whole.at(-1)?.tool ?? last;
  }
}

export async function readBacklog(tx: Db, desk: string): Promise<Backlog> {
  const notes = tx.selectFrom('notes').limit(limit);
  const blocked = notes.select(['id', 'seq']).where('state', '=', 'blocked').orderBy('updated_at').as('blocked');
  return {
    queued: await readQueued(tx),
    failed: await notes.select(['id', 'detail']).where('state', '=', 'failed').orderBy('updated_at', 'desc').execute(),
    blocked: await tx
      .selectFrom(blocked)
      .innerJoin('note_dependencies', 'note', 'blocked.id')
      .innerJoin('notes', 'notes.id', 'after_note')
      .select(['blocked.id', 'after_note as after'])
      .where('notes.state', 'not in', finishedStates)
      .orderBy('blocked.seq')
      .execute(),
    resting: await tx
      .selectFrom('goals')
      .select(['id', 'note', 'seat', 'state', 'detail', 'next_check'])
      .where('desk', '=', desk)
      .where('state', 'in', ['blocked', 'paused', 'waiting'])
      .where('deadline', 'is', null)
      .where('role', '!=', interactiveRole)
      .limit(limit)
      .execute(),
  };
}
