import { exitCodes } from '../../base/errors.ts';
import { formatCount, oneLine, plural } from '../../base/text.ts';
import type { Context } from '../../context.ts';
import { type DeskStatus, type FleetStatus, fleetStatus } from '../../fleet/status.ts';
import { print } from '../command.ts';
import { lines, localTime, paint, table } from '../format.ts';

const colours = { running: 'green', stopping: 'yellow', off: 'dim', lost: 'red' } as const;

function renderDesk({ name, self, state, session, runs }: DeskStatus): string {
  const facts = session ? [`since ${localTime(session.startedAt)}`, plural(session.prompts, 'prompt')] : [];
  const work = runs.map((run) => [run.note, run.seat, run.parked ? `parked: ${oneLine(run.parked)}` : run.state]);
  return lines(
    `${paint('bold', name)}${self ? ' (this desk)' : ''}  ${[paint(colours[state], state), ...facts].join(' · ')}`,
    work.length > 0 && table(work, '  '),
  );
}

function renderFleet({ catalog, desks, queue }: FleetStatus): string {
  return lines(
    `${plural(desks.length, 'desk')} on ${catalog} · ${formatCount(queue.queued)} queued · ${formatCount(queue.blocked)} blocked`,
    ...desks.map(renderDesk),
  );
}

export async function printFleet(context: Context): Promise<void> {
  const fleet = await fleetStatus(context);
  print(fleet, renderFleet);
  if (fleet.desks.every(({ state }) => state === 'off')) process.exitCode = exitCodes.off;
}
