import { failed, refused } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { iso } from '../base/time.ts';
import { type Config, serviceNames } from '../config/config.ts';
import type { Context } from '../context.ts';
import { readInstallRecord } from '../install/record.ts';
import { isDown } from '../systemd/manager.ts';
import { factoryUnits, serviceUnit, sessionUnit, sliceUnit, targetUnit } from '../systemd/names.ts';
import { markPath, readSessionFile } from './file.ts';
import { type Phase, readPhase, type Units, untilPhase, withLifecycleLock } from './phase.ts';
import { type Queued, queueAndOpen } from './queue.ts';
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

/** `on` if there is a session already, and `stopping` if the last one has not ended yet. */
async function openIfOff(context: Context): Promise<Queued | 'on' | 'stopping'> {
  const { phase } = await readPhase(context);
  await refuseFromInside(context, phase);
  if (phase === 'stopping' || (phase === 'on' && (await isStopRecorded(context)))) return 'stopping';
  if (phase !== 'off') return 'on';
  if (!readInstallRecord(context.paths)) throw failed('Cannot start: the units are not installed. Run "lull install".');
  return queueAndOpen(context);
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

/** Throws, with the factory off again, unless the session that this caller opened came up. */
async function seeThrough(context: Context, { session, jobEnd, overtaken }: Queued): Promise<void> {
  const config = context.parse(session.configText);
  await jobEnd;
  const { phase, units } = await untilReady(context, config);
  if (overtaken || readText(markPath(context.paths, 'ticket')) === session.id) {
    await (await import('./mend.ts')).finishDeadSession(context);
    throw failed(`Cannot start: a stop came first, or ${sessionUnit} failed. Try again, or run "lull doctor".`);
  }
  const broken = [sessionUnit, ...builtInUnits(config)].find((name) => units.get(name)?.active === 'failed');
  if (!broken) return;
  if (phase === 'on') await (await import('./stop.ts')).stop(context, 'force');
  throw failed(`Cannot start: ${broken} failed, so the factory is off again. See "lull logs" and "lull doctor".`);
}

/** Opens a clean factory session, and returns when all services are ready. */
export async function start(context: Context): Promise<Started> {
  const before = readSessionFile(context.paths)?.id;
  const opened = await withLifecycleLock(context, () => openIfOff(context));
  if (opened === 'stopping') {
    const hasEnded = (phase: Phase): boolean =>
      phase === 'off' || (phase !== 'stopping' && readSessionFile(context.paths)?.id !== before);
    await untilPhase(context, [sessionUnit], hasEnded);
    return start(context);
  }
  await (opened === 'on' ? untilReady(context, context.fileConfig()) : seeThrough(context, opened));
  const session = opened === 'on' ? readSessionFile(context.paths) : opened.session;
  return { session: session ? { id: session.id, startedAt: iso(session.startedAt) } : null, already: opened === 'on' };
}
