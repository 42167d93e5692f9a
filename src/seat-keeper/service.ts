// The seat keeper: frees the seat and the fence of a turn that died, and counts it towards the goal's failures.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Paths } from '../base/paths.ts';
import { endedTurns } from '../esps/ended.ts';
import { liveTurns } from '../goals/floor.ts';
import type { Service } from '../service/service.ts';
import { jobUnit } from '../systemd/names.ts';

const logRetentionMs = 14 * 24 * 3_600_000;

function removeOldLogs({ logs }: Paths): void {
  for (const name of readdirSync(logs).filter((each) => /^(turn|gate|setup)-/.test(each))) {
    const changedAt = statSync(join(logs, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - changedAt > logRetentionMs) rmSync(join(logs, name), { force: true });
  }
}

export const seatKeeper: Service = async (tools) => {
  const { context, catalog, log } = tools;
  removeOldLogs(context.paths);
  let watched: number[] = [];
  return async () => {
    // A turn that is still `starting` has no unit yet, and is eSPS's to see to.
    const turns = (await catalog.read((tx) => liveTurns(tx, catalog.desk))).filter(({ state }) => state === 'running');
    const over = watched.filter((id) => !turns.some((turn) => turn.id === id));
    await Promise.all(over.map((id) => context.manager.unwatch(jobUnit('turn', id))));
    watched = turns.map(({ id }) => id);
    for (const { turn, dead } of await endedTurns(context, turns)) {
      // A result is also missing once eSPS has settled the turn.
      if (!dead || !(await catalog.read((tx) => liveTurns(tx, catalog.desk))).some(({ id }) => id === turn.id))
        continue;
      await (await import('../esps/settle.ts')).settleTurn(tools, turn);
      log('warn', `reclaimed ${turn.seat} from a dead turn`, { turn: turn.id });
    }
    return undefined;
  };
};
