// Work that may yet come to this desk from runs in flight on others.
import { sql } from 'kysely';
import { limits } from '../base/limits.ts';
import { type Db, openRunStates } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Floor } from '../goals/floor.ts';
import { roleObstacle } from '../goals/plan.ts';
import type { Finding } from '../idle/finding.ts';
import { finishedStates } from '../notes/state.ts';
import { isInFlight, readFlights } from './flights.ts';

/** The tools with an unfinished note that a blocked note of `tools` comes after, however indirectly. */
async function toolsAwaitedBy(tx: Db, tools: string[]): Promise<Set<string | null>> {
  const rows = await tx
    .withRecursive('awaited', (db) =>
      db
        .selectFrom('notes')
        .select(['id', 'tool'])
        .where('state', '=', 'blocked')
        .where('tool', 'in', tools)
        .union(
          db
            .selectFrom('awaited')
            .innerJoin('note_dependencies', 'note', 'awaited.id')
            .innerJoin('notes', 'notes.id', 'after_note')
            .select(['notes.id', 'notes.tool'])
            .where('state', 'not in', finishedStates),
        ),
    )
    .selectFrom('awaited')
    .select('tool')
    .distinct()
    .execute();
  return new Set(rows.map(({ tool }) => tool));
}

/** Another desk's runs that only a person can move, if a note waits for them. */
async function restingFindings(tx: Db, desk: string): Promise<Finding[]> {
  const runs = await tx
    .selectFrom('runs')
    .innerJoin('desks', 'desks.id', 'runs.desk')
    .select(['runs.note', 'desks.name'])
    .where('runs.state', 'in', openRunStates)
    .where('runs.desk', '!=', desk)
    .where((eb) => eb.exists(eb.selectFrom('note_dependencies').whereRef('after_note', '=', 'runs.note')))
    .where(sql<boolean>`${isInFlight()} is not true`)
    .limit(limits.listedItems)
    .execute();
  return runs.map(({ note: id, name }) => {
    const detail = `rests on desk ${name}, which is off or needs a person: see "lull status" there`;
    return { source: 'runs', verdict: 'parked', id, detail };
  });
}

/** A run of one of `own` tools comes here if its desk dies. Any run may release a note that comes after it. */
async function flightFindings(tx: Db, desk: string, own: string[]): Promise<Finding[]> {
  const flights = (await readFlights(tx)).filter((flight) => flight.desk !== desk);
  const awaited = flights.some(({ tool }) => !own.includes(tool)) ? await toolsAwaitedBy(tx, own) : new Set();
  return flights.flatMap(({ note: id, tool, deskName, leaseLeftMs }): Finding[] => {
    const finding = { source: 'runs', id } as const;
    const alive = { ...finding, verdict: 'busy', detail: `is in flight on desk ${deskName}` } as const;
    const dead = `was in flight on desk ${deskName}, whose lease has run out`;
    if (own.includes(tool)) return [leaseLeftMs > 0 ? alive : { ...alive, detail: `${dead}: it is being taken over` }];
    if (!awaited.has(tool)) return [];
    if (leaseLeftMs > 0) return [{ ...alive, recheckMs: leaseLeftMs }];
    return [{ ...finding, verdict: 'parked', detail: `${dead}: start a desk that works on ${tool}` }];
  });
}

export async function fleetFindings(tx: Db, desk: string, config: Config, floor: Floor): Promise<Finding[]> {
  // A desk that can finish no work must not wait for any: two such desks would keep each other on.
  if (config.services.has('dispatcher') || config.services.has('refinery')) return [];
  const own = [...config.tools.values()]
    .filter(({ role }) => !roleObstacle(floor, config, role))
    .map(({ name }) => name);
  return own.length === 0 ? [] : [...(await flightFindings(tx, desk, own)), ...(await restingFindings(tx, desk))];
}
