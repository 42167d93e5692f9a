// The merge queue: a desk's submitted runs, oldest first. A run is `gating` only while a round has it.
import type { Db, Row } from '../catalog/schema.ts';
import { currentSession, noteActivity } from '../session/row.ts';

export type Candidate = Row<'runs'> & { head: string; title: string };
export type Queued = Pick<Row<'runs'>, 'tool' | 'state' | 'parked' | 'updated_at'>;

const maxBatch = 64;

/** How long a batch waits for the next branch while other turns run, and how long it gathers in all. */
const gatherGapMs = 1000;
const gatherLimitMs = 10_000;

/** A drain waits for the refinery, so it goes on through one. */
export async function mayMerge(tx: Db, desk: string): Promise<boolean> {
  const state = (await currentSession(tx, desk))?.state;
  return state === 'open' || state === 'draining';
}

export function readQueue(tx: Db, desk: string): Promise<Queued[]> {
  return tx
    .selectFrom('runs')
    .select(['tool', 'state', 'parked', 'updated_at'])
    .where('state', 'in', ['submitted', 'gating'])
    .where('desk', '=', desk)
    .orderBy('updated_at')
    .execute();
}

/** How much longer to wait for branches that are about to be ready, so that one gate serves them all. */
export async function gatheringMs(tx: Db, desk: string, tool: string, ready: readonly Queued[]): Promise<number> {
  const [oldestMs = 0, newestMs = 0] = [ready[0], ready.at(-1)].map((run) => Date.now() - (run?.updated_at ?? 0));
  if (ready.length >= maxBatch || newestMs < 0) return 0;
  const goals = await tx
    .selectFrom('turns')
    .innerJoin('goals', 'goals.id', 'turns.goal')
    .select('goals.state')
    .where('turns.desk', '=', desk)
    .where('turns.state', 'in', ['starting', 'running'])
    .where('turns.tool', '=', tool)
    .execute();
  if (goals.length === 0) return 0;
  const leftMs = gatherLimitMs - oldestMs;
  return Math.max(0, goals.some(({ state }) => state === 'done') ? leftMs : Math.min(leftMs, gatherGapMs - newestMs));
}

export async function takeBatch(tx: Db, desk: string, tool: string): Promise<Candidate[]> {
  const batch = await tx
    .selectFrom('runs')
    .innerJoin('notes', 'notes.id', 'runs.note')
    .selectAll('runs')
    .select('title')
    .$narrowType<{ head: string }>()
    .where((eb) => eb.and({ 'runs.state': 'submitted', 'runs.desk': desk, 'runs.tool': tool }))
    .where('parked', 'is', null)
    .orderBy('runs.updated_at')
    .orderBy('runs.id')
    .limit(maxBatch)
    .execute();
  const ids = batch.map(({ id }) => id);
  if (ids.length > 0) await tx.updateTable('runs').set({ state: 'gating' }).where('id', 'in', ids).execute();
  return batch;
}

/** Puts back what a round has left undecided. */
export async function releaseBatch(tx: Db, desk: string, tool: string): Promise<void> {
  await tx
    .updateTable('runs')
    .set({ state: 'submitted' })
    .where((eb) => eb.and({ state: 'gating', desk, tool }))
    .execute();
}

export async function unpark(tx: Db, desk: string, tool: string): Promise<void> {
  await tx
    .updateTable('runs')
    .set({ parked: null })
    .where((eb) => eb.and({ state: 'submitted', desk, tool }))
    .execute();
  await noteActivity(tx, desk);
}
