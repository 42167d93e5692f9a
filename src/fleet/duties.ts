// What a running desk owes the fleet: to renew its lease while it has runs in flight, and to take over a dead desk's.

import { now } from '../base/time.ts';
import { CatalogError } from '../catalog/catalog.ts';
import { errorLog } from '../service/log.ts';
import { Loop, soonest } from '../service/loop.ts';
import type { ServiceTools } from '../service/service.ts';
import { currentSession } from '../session/row.ts';
import { readFlights } from './flights.ts';

const renewalsPerLease = 4;

/** Each duty has a loop of its own, so that no slow remote or probe can make a living desk look dead. */
export async function startFleetDuties({ context, catalog, config, log }: ServiceTools): Promise<void> {
  const { desk } = catalog;
  const { leaseMs } = config.catalog;

  let blindAtMs = Number.NEGATIVE_INFINITY;
  const logError = errorLog(log);
  const onError = (error: unknown): void => {
    if (error instanceof CatalogError) blindAtMs = now().monotonicMs;
    logError(error);
  };

  const takeovers = new Loop(async () => {
    const [session, flights] = await catalog.read(
      async (tx) => [await currentSession(tx, desk), await readFlights(tx)] as const,
    );
    if (session?.state !== 'open') return undefined;
    // An outage that kept this desk from the server may have kept the others from it too.
    const benefitMs = blindAtMs + leaseMs - now().monotonicMs;
    const delaysMs: number[] = [];
    for (const flight of flights) {
      const tool = config.tools.get(flight.tool);
      if (flight.desk === desk || !tool) continue;
      const leftMs = Math.max(flight.leaseLeftMs, benefitMs);
      if (leftMs > 0) delaysMs.push(leftMs);
      else if (await (await import('./takeover.ts')).takeOver(catalog, tool, flight))
        log('warn', `took ${flight.note} over from desk ${flight.deskName}`);
    }
    return soonest(...delaysMs);
  }, onError);

  const heartbeat = new Loop(async () => {
    const own = (await catalog.read(readFlights)).find((flight) => flight.desk === desk);
    if (!own) return undefined;
    const intervalMs = leaseMs / renewalsPerLease;
    const dueMs = own.leaseLeftMs - (leaseMs - intervalMs);
    if (dueMs > 0) return Math.min(dueMs, intervalMs);
    // Services can outlive their manager, and then start no turn and no gate.
    await context.manager.property('Version');
    await catalog.write(async () => {}, { quiet: true });
    return intervalMs;
  }, onError);

  await catalog.driver.listen(heartbeat.wake, { ownOnly: true });
  await catalog.driver.listen(takeovers.wake);
  for (const { wake } of [heartbeat, takeovers]) void wake();
}
