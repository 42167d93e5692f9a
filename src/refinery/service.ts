// The refinery: gates and lands this desk's finished branches, each tool in a lane of its own. It calls no model.
import { endJobs } from '../jobs/jobs.ts';
import { soonest } from '../service/loop.ts';
import type { Service } from '../service/service.ts';
import { jobUnit } from '../systemd/names.ts';
import type { Lane } from './lane.ts';
import { mayMerge, readQueue, unpark } from './queue.ts';

export const refinery: Service = async (tools) => {
  const { context, catalog } = tools;
  const lanes = new Map<string, Lane>();

  // The person may have seen to it while the factory was off.
  const parked = (await catalog.read((tx) => readQueue(tx, catalog.desk))).filter((run) => run.parked !== null);
  for (const tool of new Set(parked.map((run) => run.tool)))
    await catalog.write((tx) => unpark(tx, catalog.desk, tool));
  // Nobody waits for the gates of an earlier refinery, and they run in the clones that this one is about to use.
  await endJobs(context, [...(await context.manager.units(jobUnit('gate', '*'))).keys()]);

  return async () => {
    const playing = new Set([...lanes.values()].filter((lane) => lane.playing));
    const queue = await catalog.read(async (tx) =>
      (await mayMerge(tx, catalog.desk)) ? readQueue(tx, catalog.desk) : [],
    );
    for (const { tool } of queue)
      if (!lanes.has(tool)) lanes.set(tool, new (await import('./lane.ts')).Lane(tools, tool));
    const delaysMs: (number | undefined)[] = [];
    for (const [name, lane] of lanes)
      if (!playing.has(lane)) delaysMs.push(await lane.look(queue.filter(({ tool }) => tool === name)));
    return soonest(...delaysMs);
  };
};
