import { join } from 'node:path';
import { oneLine } from '../base/text.ts';
import type { Context } from '../context.ts';
import type { Receipt } from '../session/audit.ts';
import { Bus, daemonCall } from '../systemd/bus.ts';
import { asMarkup } from './markup.ts';

const server = 'org.freedesktop.Notifications';
/** For a server that the bus has to start first. One that is running is never waited for. */
const patienceMs = 1500;
const shownItems = 3;

async function send(bus: Bus, summary: string, body: string): Promise<void> {
  // The bus drops a message for a server that is still starting once the sender has gone.
  await bus.call(daemonCall('StartServiceByName', 'su', server, 0)).catch(() => {});
  const text = asMarkup(body.replace(/[^\n]+/g, (line) => oneLine(line, 300)));
  const call = { destination: server, path: '/org/freedesktop/Notifications', interface: server, member: 'Notify' };
  const serverDecides = -1;
  bus
    .call({ ...call, signature: 'susssasa{sv}i', body: ['lull', 0, '', summary, text, [], {}, serverDecides] })
    .catch(() => {});
  // The bus answers in order, so by then it has passed the notification on.
  await bus.call(daemonCall('GetId'));
}

/** Shows a desktop notification, if there is a desktop. Never throws. */
export async function notify({ paths }: Context, summary: string, body: string): Promise<void> {
  const bus = await Bus.open(join(paths.runtimeHome, 'bus')).catch(() => undefined);
  if (!bus) return;
  const timer = setTimeout(() => bus.close(), patienceMs);
  await send(bus, summary, body).catch(() => {});
  clearTimeout(timer);
  bus.close();
}

const summaries: Partial<Record<Receipt['reason'], string>> = {
  idle: 'lull stopped: nothing left to do',
  budget: 'lull stopped: the budget is spent',
  crash: 'lull ended in a crash',
};

/** Never throws. */
export function notifyStopped(context: Context, receipt: Receipt): Promise<void> {
  const { reason, mergedCount, failedCount, parked } = receipt;
  const body = [
    `${mergedCount} merged, ${failedCount} failed.`,
    ...parked.slice(0, shownItems).map(({ id, detail }) => `Needs you: ${id} ${detail}`),
    ...(parked.length > shownItems ? ['"lull status" lists more.'] : []),
  ];
  return notify(context, summaries[reason] ?? 'lull stopped', body.join('\n'));
}
