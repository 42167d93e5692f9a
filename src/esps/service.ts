// eSPS: the only part that prompts a seat.
import { existsSync } from 'node:fs';
import { messageOf } from '../base/errors.ts';
import type { Row } from '../catalog/schema.ts';
import { type Floor, readFloor } from '../goals/floor.ts';
import { acceptsWork, plan } from '../goals/plan.ts';
import { startJob } from '../jobs/jobs.ts';
import { type JobSpec, jobFiles } from '../jobs/spec.ts';
import { soonest } from '../service/loop.ts';
import type { Service, ServiceTools } from '../service/service.ts';
import { jobUnit } from '../systemd/names.ts';
import { type ClaimedTurn, claimTurn } from './claim.ts';
import { endedTurns } from './ended.ts';
import { turnSpec } from './launch.ts';
import { settleTurn } from './settle.ts';

async function markRunning({ catalog }: ServiceTools, turn: Row<'turns'>): Promise<void> {
  await catalog.write((tx) =>
    tx
      .updateTable('turns')
      .set({ state: 'running' })
      .where('id', '=', turn.id)
      .where('state', '=', 'starting')
      .execute(),
  );
}

async function launch(tools: ServiceTools, claimed: ClaimedTurn): Promise<void> {
  const { context, config, log } = tools;
  const { turn, goal } = claimed;
  let spec: JobSpec;
  try {
    spec = await turnSpec(context, config, claimed);
  } catch (error) {
    await settleTurn(tools, turn, { ending: { outcome: 'login', detail: messageOf(error) } });
    return;
  }
  await startJob(context, jobUnit('turn', turn.id), `lull turn of ${turn.seat} on ${goal.note ?? goal.id}`, spec);
  await markRunning(tools, turn);
  log('info', `prompted ${turn.seat} on ${goal.note ?? goal.id}: ${turn.reason}`, { turn: turn.id });
}

/** Returns whether it changed anything. */
async function tendTurns(tools: ServiceTools, floor: Floor): Promise<boolean> {
  const { context, config, log } = tools;
  const ended = new Map((await endedTurns(context, floor.turns)).map(({ turn, dead }) => [turn, dead]));
  const changes = floor.turns.map(async (turn) => {
    const unit = jobUnit('turn', turn.id);
    const dead = ended.get(turn);
    if (turn.state === 'starting') {
      // An earlier look, or an earlier eSPS, got no further than the ledger row.
      const neverRan = dead && !existsSync(jobFiles(context.paths, unit).log);
      await (neverRan ? settleTurn(tools, turn, { ending: { outcome: 'unsent' } }) : markRunning(tools, turn));
      return true;
    }
    if (dead === undefined) {
      if (!floor.seats.some(({ fence }) => fence === turn.id)) await context.manager.stop(unit);
      return false;
    }
    if (dead && !config.services.has('seat-keeper')) return false;
    const { outcome, detail } = await settleTurn(tools, turn);
    log('info', `turn of ${turn.seat}: ${outcome}`, { turn: turn.id, detail });
    return true;
  });
  return (await Promise.all(changes)).includes(true);
}

export const esps: Service = async (tools) => {
  const { context, config, catalog } = tools;
  const read = (): Promise<Floor> => catalog.read((tx) => readFloor(tx, context.paths, catalog.desk));
  return async () => {
    let floor = await read();
    if (await tendTurns(tools, floor)) floor = await read();
    if (!acceptsWork(floor, config)) return undefined;
    const { steps } = plan(floor, config, Date.now());
    for (const step of steps) {
      if (step.kind !== 'prompt') continue;
      const claimed = await catalog.write((tx) => claimTurn(tx, context.paths, catalog.desk, config));
      if (claimed) await launch(tools, claimed);
    }
    return soonest(...steps.map((step) => (step.kind === 'later' ? step.at - Date.now() : undefined)));
  };
};
