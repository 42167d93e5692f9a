// The broker: delivers mail to the goals of its recipients, and keeps it within its age and count.
import type { Db } from '../catalog/schema.ts';
import { type Floor, readFloor } from '../goals/floor.ts';
import { expireMail, nextExpiry } from '../mail/retention.ts';
import type { Service } from '../service/service.ts';

async function deliverMail(tx: Db, desk: string, routes: Floor['routes']): Promise<void> {
  for (const { recipient, goal } of routes) {
    const letters = tx
      .updateTable('mail')
      .where('desk', '=', desk)
      .where('state', '=', 'sent')
      .where('recipient', '=', recipient)
      .where((eb) => eb('goal', 'is', null).or('goal', '=', goal));
    await letters.set({ state: 'delivered', goal }).execute();
  }
}

export const broker: Service = async ({ context, config, catalog }) => {
  const { desk } = catalog;
  const routesOf = async (tx: Db): Promise<Floor['routes']> => (await readFloor(tx, context.paths, desk)).routes;
  return async () => {
    const [routes, expiry] = await catalog.read(
      async (tx) => [await routesOf(tx), await nextExpiry(tx, desk, config.mail)] as const,
    );
    const expiresInMs = expiry === undefined ? undefined : expiry - Date.now();
    if (expiresInMs !== undefined && expiresInMs <= 0) await catalog.write((tx) => expireMail(tx, desk, config.mail));
    if (routes.length > 0) await catalog.write(async (tx) => deliverMail(tx, desk, await routesOf(tx)));
    return expiresInMs;
  };
};
