import type { Context } from '../context.ts';
import type { Units } from '../session/phase.ts';
import { factoryUnits, jobKindOf, sessionUnit, targetUnit } from '../systemd/names.ts';

export interface UnitStatus {
  name: string;
  active: string;
  sub: string;
  pid: number | null;
  /** Why it gave up, if it has. */
  reason?: string;
}

async function failureOf({ manager }: Context, name: string): Promise<string> {
  const [result, code, status, restarts] = await Promise.all(
    ['Result', 'ExecMainCode', 'ExecMainStatus', 'NRestarts'].map((property) =>
      manager.unitProperty<string | number>(name, 'Service', property),
    ),
  );
  const exited = 1;
  const how = `${result}, last ${code === exited ? 'exit code' : 'signal'} ${status}`;
  return Number(restarts) > 0 ? `gave up after ${restarts} restarts (${how})` : `failed (${how})`;
}

/** The services, the idle watch and the running jobs. */
export function describeUnits(context: Context, units: Units): Promise<UnitStatus[]> {
  const names = [
    ...factoryUnits.filter((name) => name !== targetUnit && name !== sessionUnit),
    ...[...units.keys()].filter(jobKindOf),
  ];
  return Promise.all(
    names.map(async (name) => {
      const { active = 'inactive', sub = 'dead' } = units.get(name) ?? {};
      if (active === 'failed') return { name, active, sub, pid: null, reason: await failureOf(context, name) };
      const pid = active === 'inactive' ? 0 : await context.manager.unitProperty<number>(name, 'Service', 'MainPID');
      return { name, active, sub, pid: pid || null };
    }),
  );
}
