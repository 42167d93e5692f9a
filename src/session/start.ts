import { rmSync, writeFileSync } from 'node:fs';
import { failed, messageOf, refused } from '../base/errors.ts';
import { iso } from '../base/time.ts';
import { type Config, serviceNames } from '../config/config.ts';
import type { Context } from '../context.ts';
import { readInstallRecord } from '../install/record.ts';
import { isDown } from '../systemd/manager.ts';
import { factoryUnits, serviceUnit, sessionUnit, sliceUnit, targetUnit } from '../systemd/names.ts';
import { markPath, readSessionFile, type SessionFile } from './file.ts';
import { openSession } from './open.ts';
import { type Phase, readPhase, type Units, untilPhase, withLifecycleLock } from './phase.ts';
import { currentSession } from './row.ts';

export interface Started {
  /** Null if the session has ended already. */
  session: { id: string; startedAt: string } | null;
  /** The factory was on before. */
  already: boolean;
}

async function refuseFromInside(context: Context, phase: Phase): Promise<void> {
  const { env, manager } = context;
  const inside =
    env.LULL_FENCE ||
    env.LULL_JOB ||
    (phase !== 'off' && (await manager.processes(sliceUnit)).some(({ pid }) => pid === process.pid));
  if (inside) throw refused('Cannot start: this command runs inside the factory. Only a person starts it.');
}

/** A stop is recorded a moment before systemd hears of it. */
async function isStopRecorded(context: Context): Promise<boolean> {
  const catalog = await context.catalog();
  return (await catalog.read((tx) => currentSession(tx, catalog.desk)))?.state === 'stopping';
}

/** Returns the new session, `on` if there is one already, or `stopping` if the last one has not ended yet. */
async function openAndQueue(context: Context): Promise<SessionFile | 'on' | 'stopping'> {
  const { paths, manager } = context;
  const { phase } = await readPhase(context);
  await refuseFromInside(context, phase);
  if (phase === 'stopping' || (phase === 'on' && (await isStopRecorded(context)))) return 'stopping';
  if (phase !== 'off') return 'on';
  if (!readInstallRecord(paths)) throw failed('Cannot start: the units are not installed. Run "lull install".');
  const session = await openSession(context);
  writeFileSync(markPath(paths, 'ticket'), session.id);
  try {
    await manager.start(targetUnit);
  } catch (error) {
    rmSync(markPath(paths, 'ticket'), { force: true });
    throw failed(`Cannot start ${targetUnit}: ${messageOf(error)} Run "lull doctor".`, error);
  }
  return session;
}

function builtInUnits(config: Config): string[] {
  return serviceNames.filter((name) => !config.services.has(name)).map(serviceUnit);
}

async function untilReady(context: Context, config: Config): Promise<{ phase: Phase; units: Units }> {
  const seen = await untilPhase(context, [targetUnit], (phase) => phase !== 'starting');
  // One that crashed while starting is on its way again.
  const isSettled = (phase: Phase, units: Units): boolean =>
    phase !== 'on' ||
    builtInUnits(config).every((name) => units.get(name)?.active === 'active' || isDown(units.get(name)));
  return isSettled(seen.phase, seen.units) ? seen : untilPhase(context, factoryUnits, isSettled);
}

/** Opens a clean factory session, and returns when all services are ready. */
export async function start(context: Context): Promise<Started> {
  const config = context.fileConfig();
  const before = readSessionFile(context.paths)?.id;
  const opened = await withLifecycleLock(context, () => openAndQueue(context));
  if (opened === 'stopping') {
    const hasEnded = (phase: Phase): boolean =>
      phase === 'off' || (phase !== 'stopping' && readSessionFile(context.paths)?.id !== before);
    await untilPhase(context, [sessionUnit], hasEnded);
    return start(context);
  }

  const { phase, units } = await untilReady(context, config);
  const needed = opened === 'on' ? [] : [sessionUnit, ...builtInUnits(config)];
  const broken = needed.find((name) => units.get(name)?.active === 'failed');
  if (broken) {
    if (phase === 'on') await (await import('./stop.ts')).stop(context, 'force');
    throw failed(`Cannot start: ${broken} failed, so the factory is off again. See "lull logs" and "lull doctor".`);
  }
  const session = opened === 'on' ? readSessionFile(context.paths) : opened;
  return { session: session ? { id: session.id, startedAt: iso(session.startedAt) } : null, already: opened === 'on' };
}
