import { sql } from 'kysely';
import { iso } from '../base/time.ts';
import { listenerPrefix } from '../catalog/driver.ts';
import { type Db, openRunStates, type Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { type Spending, spendingOf } from '../session/audit.ts';
import { readPhase } from '../session/phase.ts';
import { type Flight, readFlights } from './flights.ts';

export interface DeskStatus {
  id: string;
  name: string;
  self: boolean;
  /** `lost`: its session has no receipt, but its services are not connected, or its lease has run out. */
  state: 'running' | 'stopping' | 'off' | 'lost';
  session: ({ id: string; startedAt: string } & Spending) | null;
  /** Null unless it has runs in flight. */
  leaseLeftMs: number | null;
  runs: (Pick<Row<'runs'>, 'note' | 'tool' | 'seat' | 'state'> & { parked: string | null })[];
}

export interface FleetStatus {
  catalog: string;
  desks: DeskStatus[];
  queue: { queued: number; blocked: number };
}

async function connectedDesks(tx: Db): Promise<Set<string>> {
  const { rows } = await sql<{ name: string }>`
    select application_name as name from pg_stat_activity where datname = current_database()`.execute(tx);
  return new Set(rows.map(({ name }) => name.replace(listenerPrefix, '')));
}

async function readDesks(tx: Db, self: string, connected: Set<string>, flights: Flight[]): Promise<DeskStatus[]> {
  const desks = await tx.selectFrom('desks').select(['id', 'name']).orderBy('name').orderBy('id').execute();
  const sessions = await tx.selectFrom('sessions').selectAll().where('state', '!=', 'closed').execute();
  const runs = await tx
    .selectFrom('runs')
    .leftJoin('goals', (join) => join.onRef('goals.note', '=', 'runs.note').onRef('goals.run', '=', 'runs.id'))
    .select(['runs.desk', 'runs.note', 'tool', 'runs.seat', 'runs.state', 'parked', 'goals.state as goal', 'deadline'])
    .where('runs.state', 'in', openRunStates)
    .orderBy('runs.id')
    .execute();
  return desks.map(({ id, name }) => {
    const session = sessions.find(({ desk }) => desk === id);
    const leaseLeftMs = flights.find(({ desk }) => desk === id)?.leaseLeftMs ?? null;
    const isAlive = connected.has(id) && (leaseLeftMs ?? 1) > 0;
    return {
      id,
      name,
      self: id === self,
      state: !session ? 'off' : !isAlive ? 'lost' : session.state === 'open' ? 'running' : 'stopping',
      session: session ? { id: session.id, startedAt: iso(session.started_at), ...spendingOf(session) } : null,
      leaseLeftMs: leaseLeftMs && Math.max(0, leaseLeftMs),
      runs: runs
        .filter(({ desk }) => desk === id)
        .map(({ note, tool, seat, state, parked, goal, deadline }) => {
          const rests = deadline === null && (goal === 'paused' || goal === 'blocked' || goal === 'waiting');
          return { note, tool, seat, state, parked: parked ?? (rests ? `its goal is ${goal}` : null) };
        }),
    };
  });
}

/** Every desk that has had a session on this catalog. */
export async function fleetStatus(context: Context): Promise<FleetStatus> {
  const catalog = await context.catalog();
  const { desk, driver } = catalog;
  const isShared = driver.engine === 'postgres';
  const isOn = !isShared && (await readPhase(context)).phase !== 'off';
  return catalog.read(async (tx) => {
    const connected = isShared ? await connectedDesks(tx) : new Set(isOn ? [desk] : []);
    const count = async (state: 'queued' | 'blocked'): Promise<number> => {
      const notes = tx.selectFrom('notes').select((eb) => eb.fn.countAll<number>().as('count'));
      return (await notes.where('state', '=', state).executeTakeFirstOrThrow()).count;
    };
    return {
      catalog: driver.location,
      desks: await readDesks(tx, desk, connected, isShared ? await readFlights(tx) : []),
      queue: { queued: await count('queued'), blocked: await count('blocked') },
    };
  });
}
