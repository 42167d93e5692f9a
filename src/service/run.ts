import { sleep } from '../base/time.ts';
import type { Context } from '../context.ts';
import { errorLog, type LogName, openLog } from './log.ts';
import { type Look, Loop } from './loop.ts';
import type { Service } from './service.ts';

/** Nothing that another desk does to its own runs concerns these. */
const deskBound: readonly LogName[] = ['esps', 'broker', 'seat-keeper'];

/** Node cannot write to systemd's datagram socket itself. */
async function announceReady(context: Context): Promise<void> {
  const { NOTIFY_SOCKET } = context.env;
  if (!NOTIFY_SOCKET) return;
  // Children must not speak for the service.
  delete context.env.NOTIFY_SOCKET;
  const { execFile } = await import('node:child_process');
  await new Promise((resolve) =>
    execFile('systemd-notify', ['--ready'], { env: { ...context.env, NOTIFY_SOCKET } }, resolve),
  );
}

/** The main function of a built-in service. It never returns. */
export async function runService(context: Context, name: LogName, service: Service): Promise<never> {
  const config = context.config();
  const log = await openLog(context.paths, name);
  const logError = errorLog(log);

  // A catalog that is down must not use up the restart limit, so preparing is part of the look, and is tried again.
  let look: Look | undefined;
  let listening = false;
  const loop: Loop = new Loop(async () => {
    const catalog = await context.catalog(config.catalog);
    if (!listening) await catalog.driver.listen(loop.wake, { ownOnly: deskBound.includes(name) });
    listening = true;
    look ??= await service({ context, config, catalog, log, wake: loop.wake });
    return look().finally(() => process.emit('lull:looked' as 'disconnect'));
  }, logError);
  context.manager.link.listen(loop.wake);

  await context.catalog(config.catalog).catch(logError);
  void loop.wake();
  await announceReady(context);
  log('info', 'ready');
  for (;;) await sleep(Number.POSITIVE_INFINITY);
}
