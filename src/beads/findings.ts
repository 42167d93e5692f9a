// What Beads adds to the evidence of the source `queue`.

import { messageOf } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { oneLine } from '../base/text.ts';
import { formatDuration } from '../base/time.ts';
import { catalogTime } from '../catalog/clock.ts';
import type { Db } from '../catalog/schema.ts';
import type { Config, Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { readFloor } from '../goals/floor.ts';
import { roleObstacle } from '../goals/plan.ts';
import type { Finding } from '../idle/finding.ts';
import { finishedStates } from '../notes/state.ts';
import { backoffMs, debtOf, isLeased, type OutboxRow, readOutbox } from './outbox.ts';
import { bringsWork, readChanges } from './queue.ts';
import { withTracker } from './tracker.ts';

/** A backoff of this length or more keeps no factory on. */
const longBackoffMs = 60_000;
const listed = limits.listedItems + 1;

function beadsTools(config: Config): Tool[] {
  return [...config.tools.values()].filter(({ tracker }) => tracker === 'beads');
}

function owedFinding(row: OutboxRow, desk: string, nowMs: number): Finding {
  const owed = {
    link: 'is owed its Beads issue',
    close: `owes the closing of ${row.issue}`,
    update: 'waits for Beads',
  };
  const finding = { source: 'queue', id: row.note, verdict: 'busy', detail: owed[debtOf(row)] } as const;
  const waitMs = row.next_at - nowMs;
  if (waitMs <= 0 || isLeased(row, desk, nowMs)) return finding;
  const detail = `${finding.detail}, next try in ${formatDuration(waitMs)}: ${oneLine(row.last_error ?? '', 400)}`;
  return { ...finding, detail, verdict: backoffMs(row.attempts) < longBackoffMs ? 'busy' : 'parked' };
}

/** Notes that only Beads holds back. One that comes after another note is that note's to explain. */
async function waitingFindings(tx: Db, tool: Tool): Promise<Finding[]> {
  const blockers = tx
    .selectFrom('note_dependencies')
    .innerJoin('notes', 'notes.id', 'after_note')
    .select('note')
    .where('state', 'not in', finishedStates);
  const links = await tx
    .selectFrom('notes')
    .innerJoin('beads_links', 'note', 'notes.id')
    .select(['note', 'issue', 'waiting'])
    .where('state', '=', 'blocked')
    .where('notes.tool', '=', tool.name)
    .where('waiting', 'is not', null)
    .where('note', 'not in', blockers)
    .limit(listed)
    .execute();
  return links.map(({ note, issue, waiting }) => ({
    source: 'queue',
    verdict: 'parked',
    id: note,
    detail: `${issue} ${waiting}`,
  }));
}

/** The catalog's side: it is read in the transaction that decides a stop. */
export async function outboxFindings(tx: Db, desk: string, config: Config): Promise<Finding[]> {
  const nowMs = await catalogTime(tx, config.catalog.url ? 'postgres' : 'sqlite');
  const findings: Finding[] = [];
  for (const tool of beadsTools(config)) {
    const rows = await readOutbox(tx, tool.name, listed);
    findings.push(...rows.map((row) => owedFinding(row, desk, nowMs)), ...(await waitingFindings(tx, tool)));
  }
  return findings;
}

async function askTracker(context: Context, config: Config, tool: Tool): Promise<Finding[]> {
  try {
    const catalog = await context.catalog(config.catalog);
    const work = (await withTracker(context, tool, (tracker) => readChanges(tracker, catalog))).filter(bringsWork);
    if (work.length === 0) return [];
    const obstacle = config.services.has('dispatcher')
      ? { detail: "ready, but lull's own dispatcher is replaced in lull.ini" }
      : roleObstacle(await catalog.read((tx) => readFloor(tx, context.paths, catalog.desk)), config, tool.role);
    const verdict = obstacle ? 'parked' : 'busy';
    return work
      .slice(0, listed)
      .map(({ issue }) => ({ source: 'queue', verdict, id: issue, detail: 'ready', ...obstacle }));
  } catch (error) {
    return [{ source: 'queue', verdict: 'unknown', id: tool.name, detail: oneLine(messageOf(error), 700) }];
  }
}

/** The servers' side: ready issues that have no ready note yet, and servers that cannot be trusted or reached. */
export async function trackerFindings(context: Context, config: Config): Promise<Finding[]> {
  return (await Promise.all(beadsTools(config).map((tool) => askTracker(context, config, tool)))).flat();
}
