// The dispatcher's work for one Beads tool. It has a loop of its own, so a slow server holds up no other tool.

import { now } from '../base/time.ts';
import type { Tool } from '../config/config.ts';
import { errorLog } from '../service/log.ts';
import { Loop, soonest } from '../service/loop.ts';
import type { ServiceTools } from '../service/service.ts';
import { dueRows, tryRows } from './linker.ts';
import { makeDue } from './outbox.ts';
import { syncQueue } from './queue.ts';
import { withTracker } from './tracker.ts';

/** Rows between two readings of the queue. */
const batch = 50;

export function beadsLoop({ context, config, catalog, log }: ServiceTools, tool: Tool): Loop {
  let syncAtMs = 0;
  let wasReachable = false;
  const report = errorLog(log);

  const sync = async (): Promise<void> => {
    try {
      await withTracker(context, tool, async (tracker) => {
        await tracker.remember();
        await syncQueue(tracker, catalog);
      });
      if (!wasReachable) await makeDue(catalog, tool.name);
      wasReachable = true;
    } catch (error) {
      wasReachable = false;
      report(error);
    }
    syncAtMs = now().monotonicMs + config.idle.pollMs;
  };

  let wasOwing = false;
  return new Loop(async () => {
    const { due, nextMs } = await dueRows(catalog, tool, batch);
    const errors = await tryRows(context, tool, due);
    errors.forEach(report);
    // An issue that was closed, here or by a command, may have made others ready.
    const hasPaid = errors.length < due.length || (wasOwing && nextMs === undefined);
    wasOwing = nextMs !== undefined && due.length === 0;
    if (hasPaid || now().monotonicMs >= syncAtMs) await sync();
    return due.length > 0 ? 0 : soonest(nextMs, syncAtMs - now().monotonicMs);
  }, report);
}
