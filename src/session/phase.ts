import type { Context } from '../context.ts';
import { exclusively } from '../systemd/lock.ts';
import { isDown, type UnitState } from '../systemd/manager.ts';
import { factoryUnits, jobKindOf, sessionUnit, targetUnit, unitPatterns } from '../systemd/names.ts';

/** Where the factory stands, by unit state alone. */
export type Phase = 'off' | 'starting' | 'on' | 'stopping';
export type Units = ReadonlyMap<string, UnitState>;

/** The units of the session, without those of apps or of upkeep. */
function membersOf(units: Units): UnitState[] {
  return [...units.values()].filter(({ name }) => factoryUnits.includes(name) || jobKindOf(name));
}

function phaseOf(units: Units): Phase {
  if (membersOf(units).every(isDown)) return 'off';
  const [target, session] = [units.get(targetUnit), units.get(sessionUnit)];
  const isEnding = (unit?: UnitState): boolean =>
    isDown(unit) || unit?.active === 'deactivating' || unit?.job === 'stop' || unit?.job === 'restart';
  if (isEnding(target) || isEnding(session)) return 'stopping';
  return target?.job === 'start' ? 'starting' : 'on';
}

export async function readPhase({ manager }: Context): Promise<{ phase: Phase; units: Units }> {
  const units = await manager.units(...unitPatterns);
  return { phase: phaseOf(units), units };
}

/** Waits until `done` holds. Only changes of the `watched` units wake it, and of whichever are left while stopping. */
export async function untilPhase(
  context: Context,
  watched: readonly string[],
  done: (phase: Phase, units: Units) => boolean,
): Promise<{ phase: Phase; units: Units }> {
  const first = await readPhase(context);
  if (done(first.phase, first.units)) return first;
  let names = watched;
  return context.manager.link.until(async () => {
    for (;;) {
      await context.manager.watch(names);
      const seen = await readPhase(context);
      if (done(seen.phase, seen.units)) return seen;
      const left = membersOf(seen.units).filter((unit) => !isDown(unit));
      if (left.length === 0 || left.some(({ name }) => names.includes(name))) return undefined;
      names = left.map(({ name }) => name);
    }
  });
}

/** Opening a session, asking for its stop and mending a dead one exclude each other. */
export function withLifecycleLock<T>({ manager }: Context, work: () => Promise<T>): Promise<T> {
  return exclusively(manager, 'org.lull.Lifecycle', work);
}
