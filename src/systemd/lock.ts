import { daemonCall } from './bus.ts';
import type { Manager } from './manager.ts';

/** Runs `work` while holding a bus name. The bus queues other callers, and frees the name if this process dies. */
export async function exclusively<T>({ link }: Manager, name: string, work: () => Promise<T>): Promise<T> {
  await link.until(async () => {
    const [reply] = await link.call<[number]>(daemonCall('RequestName', 'su', name, 0));
    const queued = 2;
    return reply === queued ? undefined : true;
  });
  try {
    return await work();
  } finally {
    await link.call(daemonCall('ReleaseName', 's', name)).catch(() => {});
  }
}
