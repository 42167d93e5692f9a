import { join } from 'node:path';
import type { Paths } from '../base/paths.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Config } from '../config/config.ts';
import { type Floor, readFloor } from '../goals/floor.ts';
import { acceptsWork, plan } from '../goals/plan.ts';
import { owesNothing } from '../notes/owed.ts';
import { setNoteState } from '../notes/state.ts';
import { noteActivity } from '../session/row.ts';

interface Match {
  note: Pick<Row<'notes'>, 'id' | 'priority' | 'seq'>;
  tool: string;
  seat: string;
}

/** The most urgent ready note for which a seat is free. With `lock`, one that no other desk is claiming right now. */
export async function nextMatch(
  tx: Db,
  floor: Floor,
  config: Config,
  { lock = false } = {},
): Promise<Match | undefined> {
  if (!acceptsWork(floor, config)) return undefined;
  const { freeSeats } = plan(floor, config, Date.now());
  const matches: Match[] = [];
  for (const tool of config.tools.values()) {
    const seat = freeSeats.find(({ role }) => role === tool.role)?.name;
    if (!seat) continue;
    const note = await tx
      .selectFrom('notes')
      .select(['id', 'priority', 'seq'])
      .where('state', '=', 'queued')
      .where('tool', '=', tool.name)
      .$if(tool.tracker === 'beads', (query) => query.where(owesNothing))
      .orderBy('priority')
      .orderBy('seq')
      .limit(1)
      .$if(lock, (query) => query.forUpdate().skipLocked())
      .executeTakeFirst();
    if (note) matches.push({ note, tool: tool.name, seat });
  }
  return matches.sort((a, b) => a.note.priority - b.note.priority || a.note.seq - b.note.seq)[0];
}

/** Claims one ready note for a free seat, and returns its new run. */
export function claimNote(catalog: Catalog, paths: Paths, config: Config): Promise<Row<'runs'> | undefined> {
  const { desk } = catalog;
  return catalog.write(async (tx) => {
    const match = await nextMatch(tx, await readFloor(tx, paths, desk), config, {
      lock: catalog.driver.engine === 'postgres',
    });
    if (!match) return undefined;
    const {
      note: { id: note },
      tool,
      seat,
    } = match;
    // A note that is taken up again goes on in the worktree that it had.
    const earlier = await tx
      .selectFrom('runs')
      .select(['worktree', 'branch', 'baseline'])
      .where('note', '=', note)
      .where('desk', '=', desk)
      .orderBy('id', 'desc')
      .executeTakeFirst();
    const place = earlier ?? { worktree: join(paths.state, 'worktrees', note), branch: '' };
    await setNoteState(tx, note, 'running');
    await noteActivity(tx, desk);
    return tx
      .insertInto('runs')
      .values({ note, tool, desk, seat, state: 'staging', ...place, updated_at: Date.now() })
      .returningAll()
      .executeTakeFirstOrThrow();
  });
}
