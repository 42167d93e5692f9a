import { existsSync } from 'node:fs';
import type { Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { jobFiles } from '../jobs/spec.ts';
import { isDown } from '../systemd/manager.ts';
import { jobUnit } from '../systemd/names.ts';

/** The turns whose units are gone. A turn is `dead` if it left no result. Later ends wake the caller. */
export async function endedTurns(
  { manager, paths }: Context,
  turns: readonly Row<'turns'>[],
): Promise<{ turn: Row<'turns'>; dead: boolean }[]> {
  if (turns.length === 0) return [];
  const unitOf = ({ id }: Row<'turns'>): string => jobUnit('turn', id);
  await manager.watch(turns.map(unitOf));
  const units = await manager.units(jobUnit('turn', '*'));
  return turns
    .filter((turn) => isDown(units.get(unitOf(turn))))
    .map((turn) => ({ turn, dead: !existsSync(jobFiles(paths, unitOf(turn)).result) }));
}
