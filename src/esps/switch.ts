import { rmSync, writeFileSync } from 'node:fs';
import type { Context } from '../context.ts';
import { readPhase } from '../session/phase.ts';
import { noteActivity } from '../session/row.ts';
import { isDown } from '../systemd/manager.ts';
import { serviceUnit } from '../systemd/names.ts';
import { espsOffPath } from './flag.ts';
import { forgetLogins } from './pauses.ts';

/** Off holds across stops and starts. On also lets a role whose login failed try again. */
export async function switchEsps(context: Context, position: 'on' | 'off'): Promise<{ esps: 'on' | 'off' }> {
  const { paths, manager } = context;
  const catalog = await context.catalog();
  // Inside the transaction, so that no turn is claimed after this returns.
  await catalog.write(async (tx) => {
    if (position === 'off') return writeFileSync(espsOffPath(paths), '');
    rmSync(espsOffPath(paths), { force: true });
    await forgetLogins(tx, catalog.desk);
    await noteActivity(tx, catalog.desk);
  });
  if (context.config().services.has('esps') && (await readPhase(context)).phase === 'on') {
    const unit = serviceUnit('esps');
    await (position === 'off' ? manager.stop(unit) : manager.start(unit, 'fail'));
    await manager.waitFor([unit], (units) => (position === 'off' ? isDown(units.get(unit)) : !units.get(unit)?.job));
  }
  return { esps: position };
}
