import type { Catalog } from '../catalog/catalog.ts';
import type { Context } from '../context.ts';
import { Observer } from '../idle/observer.ts';
import { Loop } from '../service/loop.ts';
import { type Status, statusOf } from './status.ts';

/** Calls `onChange` with the status, now and after each change. Events drive it. Returns a function that ends it. */
export function watchStatus(
  context: Context,
  onChange: (status: Status) => void,
  onError: (error: unknown) => void,
): () => void {
  const observer = new Observer(context);
  const heard = new Set<Catalog>();
  let shown = '';
  const loop: Loop = new Loop(async () => {
    const config = context.config();
    const catalog = await context.catalog(config.catalog).catch(() => undefined);
    if (catalog && !heard.has(catalog)) await catalog.driver.listen(loop.wake);
    if (catalog) heard.add(catalog);
    const [status] = await statusOf(context, config, await observer.look(config));
    if (JSON.stringify(status) !== shown) onChange(status);
    shown = JSON.stringify(status);
    return catalog ? observer.nextPollMs(config) : config.idle.pollMs;
  }, onError);
  const stopListening = context.manager.link.listen(loop.wake);
  void loop.wake();
  return () => {
    stopListening();
    loop.stop();
  };
}
