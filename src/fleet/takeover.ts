import type { Catalog } from '../catalog/catalog.ts';
import type { Tool } from '../config/config.ts';
import { readTarget } from '../git/target.ts';
import { endRun } from '../notes/state.ts';
import { landedAs } from '../refinery/verdict.ts';
import { noteActivity } from '../session/row.ts';
import { type Flight, readFlights } from './flights.ts';

/**
 * Ends a dead desk's run, which fences that desk out of it, and queues the note again unless its work had landed.
 * Returns false if the desk has come back, or another has been quicker.
 */
export async function takeOver(catalog: Catalog, tool: Tool, flight: Flight): Promise<boolean> {
  // Should the target be out of reach now, the refinery asks again before it merges the note's next run.
  const target = flight.landing ? await readTarget(tool).catch(() => undefined) : undefined;
  const commit = target && (await landedAs(catalog, tool, flight.note, target.tip));
  return catalog.write(async (tx) => {
    await catalog.lockDesk(tx, flight.desk);
    const run = (await readFlights(tx)).find(({ id }) => id === flight.id);
    if (!run || run.leaseLeftMs > 0) return false;
    const detail = `taken over from desk ${run.deskName}, which keeps its worktree ${run.worktree}`;
    if (commit) await endRun(tx, run, 'merged', { state: 'merged', merged_commit: commit, detail });
    else await endRun(tx, run, 'abandoned', { state: 'queued', detail });
    await noteActivity(tx, catalog.desk);
    return true;
  });
}
