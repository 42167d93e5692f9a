import { failed } from '../base/errors.ts';
import { sleep } from '../base/time.ts';
import type { Context } from '../context.ts';
import { isDown } from '../systemd/manager.ts';
import { jobKindOf, serviceUnits, sliceUnit, watchUnit } from '../systemd/names.ts';
import type { StoppedUnit } from './audit.ts';
import { type Units, untilPhase } from './phase.ts';

const killPatienceMs = 5000;

function slicedUnits(units: Units): string[] {
  return [...serviceUnits, watchUnit, ...[...units.keys()].filter(jobKindOf)];
}

/** Kills what is in the slice but in no unit of lull's, such as a tmux pane, or what a dead manager left. */
async function emptySlice({ manager }: Context): Promise<string[]> {
  const strays = await manager.processes(sliceUnit);
  let left = strays;
  for (let waitedMs = 0; left.length > 0; waitedMs += 20) {
    if (waitedMs > killPatienceMs) {
      const pids = left.map(({ pid }) => pid).join(', ');
      throw failed(`The stop is not finished: processes ${pids} outlive SIGKILL. They may be stuck on a dead mount.`);
    }
    await manager.killAll(sliceUnit);
    await sleep(20);
    left = await manager.processes(sliceUnit);
  }
  return strays.map(({ cgroup }) => cgroup.split('/').findLast((name) => /\.(service|scope|slice)$/.test(name)) ?? '');
}

/** Waits until every unit in the slice is inactive and the slice has no process, and returns what was seen. */
export async function proveStopped(context: Context): Promise<StoppedUnit[]> {
  const { manager } = context;
  // A queued start belongs to the next session, and waits for this one's end.
  const hasEnded = (units: Units, name: string): boolean => {
    const unit = units.get(name);
    return isDown(unit && { ...unit, job: '' });
  };
  const { units } = await untilPhase(context, [...serviceUnits, watchUnit], (_, seen) =>
    slicedUnits(seen).every((name) => hasEnded(seen, name)),
  );
  const strays = await emptySlice(context);
  return Promise.all(
    [...new Set([...slicedUnits(units), ...strays])].map(async (name) => {
      const { active = 'inactive', sub = 'dead' } = units.get(name) ?? {};
      // Only a failed unit stays loaded, and so keeps its result.
      const result = active === 'failed' ? await manager.unitProperty<string>(name, 'Service', 'Result') : 'success';
      return { name, active, sub, result, killed: result === 'timeout' || strays.includes(name), processes: 0 };
    }),
  );
}
