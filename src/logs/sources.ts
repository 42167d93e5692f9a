// Which files make up the log of a service, a seat or a note.
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { badUsage } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { didYouMean } from '../base/text.ts';
import type { Db } from '../catalog/schema.ts';
import { seatsOf } from '../config/config.ts';
import type { Context } from '../context.ts';
import { gateListPath, jobFiles } from '../jobs/spec.ts';
import { logNames, serviceLogPath } from '../service/log.ts';
import { type JobKind, jobUnit } from '../systemd/names.ts';

export interface Source {
  /** `broker`, `turn 12`, `setup 3`, or `gate` and the start of a commit's id */
  name: string;
  path: string;
  isService: boolean;
}

type Job = [kind: JobKind, id: number | string];

/** Older ones are reached through their notes. */
const mostJobs = 200;

async function turnsOf(tx: Db, desk: string, column: 'seat' | 'goal', name: string): Promise<Job[]> {
  const turns = await tx
    .selectFrom('turns')
    .select('id')
    .where('desk', '=', desk)
    .where(column, '=', name)
    .orderBy('id', 'desc')
    .limit(mostJobs)
    .execute();
  return turns.reverse().map(({ id }) => ['turn', id]);
}

async function jobsOfNote(tx: Db, desk: string, note: string): Promise<Job[]> {
  const runs = await tx
    .selectFrom('runs')
    .leftJoin('goals', (join) => join.onRef('goals.note', '=', 'runs.note').onRef('goals.run', '=', 'runs.id'))
    .select(['runs.id', 'goals.id as goal'])
    .where('runs.note', '=', note)
    .where('runs.desk', '=', desk)
    .orderBy('runs.id')
    .execute();
  const jobs: Job[] = [];
  for (const { id, goal } of runs) jobs.push(['setup', id], ...(goal ? await turnsOf(tx, desk, 'goal', goal) : []));
  return jobs;
}

async function jobsOf(tx: Db, desk: string, name: string, seats: string[]): Promise<Job[] | undefined> {
  const has = (table: 'notes' | 'goals'): Promise<unknown> =>
    tx.selectFrom(table).select('id').where('id', '=', name).executeTakeFirst();
  const ofSeat = await turnsOf(tx, desk, 'seat', name);
  if (ofSeat.length > 0 || seats.includes(name)) return ofSeat;
  if (await has('notes')) return jobsOfNote(tx, desk, name);
  return (await has('goals')) ? turnsOf(tx, desk, 'goal', name) : undefined;
}

/** Oldest first. The services' logs need neither the catalog nor lull.ini, as they tell what is wrong with those. */
export async function sourcesOf(context: Context, name: string | undefined): Promise<Source[]> {
  const { paths } = context;
  const services = logNames.filter((each) => !name || each === name.replace(/^lull-|\.service$/g, ''));
  if (!name || services.length > 0) {
    return services.map((each) => ({ name: each, path: serviceLogPath(paths, each), isService: true }));
  }
  const seats = seatsOf(context.config()).map((seat) => seat.name);
  const catalog = await context.catalog();
  const jobs = await catalog.read((tx) => jobsOf(tx, catalog.desk, name, seats));
  if (!jobs) throw badUsage(`There is no seat, note or service ${name}. ${didYouMean(name, [...logNames, ...seats])}`);
  const gates = (readText(gateListPath(paths, name)) ?? '').split('\n').filter(Boolean);
  const sources = [...jobs.map(([kind, id]) => jobUnit(kind, id)), ...gates].map((unit) => {
    const path = jobFiles(paths, unit).log;
    return { name: basename(path, '.log').replace('-', ' '), path, isService: false };
  });
  // A branch that fails its gate has more turns after it.
  const changedAt = ({ path }: Source): number =>
    statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Number.MAX_VALUE;
  return gates.length > 0 ? sources.sort((a, b) => changedAt(a) - changedAt(b)) : sources;
}
