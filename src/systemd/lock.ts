import pLimit, { type LimitFunction } from 'p-limit';
import { daemonCall } from './bus.ts';
import type { Link } from './link.ts';
import type { Manager } from './manager.ts';

/** The bus would grant a name twice to one connection, so the callers on each take turns first. */
const queues = new WeakMap<Link, Map<string, LimitFunction>>();

async function holding<T>(link: Link, name: string, work: () => Promise<T>): Promise<T> {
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

/** Runs `work` while holding a bus name. The bus queues other callers, and frees the name if this process dies. */
export function exclusively<T>({ link }: Manager, name: string, work: () => Promise<T>): Promise<T> {
  const byName = queues.get(link) ?? new Map<string, LimitFunction>();
  const inTurn = byName.get(name) ?? pLimit(1);
  queues.set(link, byName.set(name, inTurn));
  return inTurn(() => holding(link, name, work).finally(() => inTurn.pendingCount > 0 || byName.delete(name)));
}
