import { type ServiceName, serviceNames } from '../config/config.ts';

export const targetUnit = 'lull.target';
export const sliceUnit = 'lull.slice';
export const sessionUnit = 'lull-session.service';
export const watchUnit = 'lull-idle-watch.service';
export const mendUnit = 'lull-mend.service';

export function serviceUnit(name: ServiceName): string {
  return `lull-${name}.service`;
}

export const serviceUnits: readonly string[] = serviceNames.map(serviceUnit);

/** The units that every factory session has. */
export const factoryUnits: readonly string[] = [targetUnit, sessionUnit, ...serviceUnits, watchUnit];

export type JobKind = 'turn' | 'gate' | 'setup';

/** Matches all of lull's units, with the transient ones of turns, gates and set-ups. */
export const unitPatterns: readonly string[] = [targetUnit, 'lull-*.service'];

export function jobUnit(kind: JobKind, id: string | number): string {
  return `lull-${kind}-${id}.service`;
}

export function jobKindOf(unit: string): JobKind | undefined {
  return /^lull-(turn|gate|setup)-/.exec(unit)?.[1] as JobKind | undefined;
}
