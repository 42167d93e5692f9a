import { messageOf } from '../base/errors.ts';
import type { Paths } from '../base/paths.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import type { Context } from '../context.ts';
import { type Floor, readFloor } from '../goals/floor.ts';
import { isHeld } from '../holds/owner.ts';
import type { Phase, Units } from '../session/phase.ts';
import { type Backlog, readBacklog } from './backlog.ts';
import type { Finding } from './finding.ts';

/** What the catalog says. */
export interface Work {
  floor: Floor;
  backlog: Backlog;
  holds: (Row<'holds'> & { alive: boolean })[];
  /** What the Beads outbox and the other desks add. */
  shared: Finding[];
}

/** What systemd and the sources that cannot signal say. */
export interface Outside {
  phase: Phase;
  units: Units;
  polled: Finding[];
}

export type Snapshot = Outside & (Work | { catalogError: string });

export const nothingOutside: Outside = { phase: 'off', units: new Map(), polled: [] };

function usesBeads(config: Config): boolean {
  return [...config.tools.values()].some(({ tracker }) => tracker === 'beads');
}

export function hasPolledSources(config: Config): boolean {
  return config.probes.length > 0 || usesBeads(config);
}

export async function readWork(tx: Db, paths: Paths, desk: string, config: Config): Promise<Work> {
  const holds = await tx.selectFrom('holds').selectAll().where('desk', '=', desk).execute();
  const floor = await readFloor(tx, paths, desk);
  return {
    floor,
    backlog: await readBacklog(tx, desk),
    holds: holds.map((hold) => ({ ...hold, alive: isHeld(hold) })),
    shared: [
      ...(usesBeads(config) ? await (await import('../beads/findings.ts')).outboxFindings(tx, desk, config) : []),
      ...(config.catalog.url
        ? await (await import('../fleet/findings.ts')).fleetFindings(tx, desk, config, floor)
        : []),
    ],
  };
}

/** Asks each probe and Beads server, all at once. */
export async function readPolled(context: Context, config: Config): Promise<Finding[]> {
  const answers = await Promise.all([
    ...config.probes.map(async (probe) => (await import('./probes.ts')).readProbe(context, probe)),
    usesBeads(config) ? import('../beads/findings.ts').then((beads) => beads.trackerFindings(context, config)) : [],
  ]);
  return answers.flat();
}

/** A catalog that cannot be read is part of the snapshot, not an error. */
export async function takeSnapshot(context: Context, config: Config, outside: Outside): Promise<Snapshot> {
  try {
    const catalog = await context.catalog(config.catalog);
    return { ...outside, ...(await catalog.read((tx) => readWork(tx, context.paths, catalog.desk, config))) };
  } catch (error) {
    return { ...outside, catalogError: messageOf(error) };
  }
}
