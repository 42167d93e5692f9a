// The dispatcher: claims ready notes for free seats, and stages their worktrees side by side.

import { messageOf } from '../base/errors.ts';
import { sleep } from '../base/time.ts';
import { readFloor } from '../goals/floor.ts';
import { rateLimitEnd } from '../goals/plan.ts';
import { soonest } from '../service/loop.ts';
import type { Service } from '../service/service.ts';
import { exclusively } from '../systemd/lock.ts';
import { jobUnit } from '../systemd/names.ts';
import { claimNote, nextMatch } from './claim.ts';
import { stageRun } from './stage.ts';
import { openTrackers } from './trackers.ts';

const retryMs = 1000;

export const dispatcher: Service = async (tools) => {
  const { context, config, catalog, log, wake } = tools;
  const staging = new Set<number>();
  const trackers = await openTrackers(tools);

  const stage = async (id: number): Promise<void> => {
    staging.add(id);
    try {
      // A second dispatcher on this desk would remove the worktree that the first is making.
      await exclusively(context.manager, `org.lull.Staging${id}`, async () => {
        const run = await catalog.read((tx) =>
          tx.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow(),
        );
        if (run.state === 'staging' && !(await stageRun(tools, run))) await sleep(retryMs);
      });
    } catch (error) {
      log('error', messageOf(error));
      await sleep(retryMs);
    }
    staging.delete(id);
    wake();
  };

  return async () => {
    const [floor, match] = await catalog.read(async (tx) => {
      const seen = await readFloor(tx, context.paths, catalog.desk);
      return [seen, await nextMatch(tx, seen, config)] as const;
    });
    for (const tracker of trackers) void tracker.wake();
    const claimed = floor.runs.filter(({ state }) => state === 'staging').map(({ id }) => id);
    // The setup of a note that was closed meanwhile.
    for (const id of staging) if (!claimed.includes(id)) await context.manager.stop(jobUnit('setup', id));
    if (floor.session?.state === 'open') for (const id of claimed) if (!staging.has(id)) void stage(id);

    const run = match && (await claimNote(catalog, context.paths, config));
    if (run) {
      log('info', `claimed ${run.note} for ${run.seat}`);
      void stage(run.id);
    }
    const limitEnd = soonest(...floor.pauses.map(({ role }) => rateLimitEnd(floor, role, Date.now())));
    return limitEnd && limitEnd - Date.now();
  };
};
