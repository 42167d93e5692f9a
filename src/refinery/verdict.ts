// What becomes of a run in the refinery. Each verdict is fenced: it applies only while the run is still in the gate.
import { oneLine } from '../base/text.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Db } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { isAncestor } from '../git/git.ts';
import type { Target } from '../git/target.ts';
import { applyEvent, limitsOf } from '../goals/store.ts';
import { endRun, setNoteState } from '../notes/state.ts';
import type { ServiceTools } from '../service/service.ts';
import { noteActivity } from '../session/row.ts';
import { cleanUp } from './cleanup.ts';
import type { Link } from './merge.ts';
import { type Candidate, mayMerge } from './queue.ts';

const maxBounces = 3;

async function stillGating(tx: Db, runs: readonly Candidate[]): Promise<Candidate[]> {
  const ids = runs.map(({ id }) => id);
  const rows = await tx.selectFrom('runs').select('id').where('id', 'in', ids).where('state', '=', 'gating').execute();
  return runs.filter((run) => rows.some(({ id }) => id === run.id));
}

function decide(
  { catalog }: ServiceTools,
  runs: readonly Candidate[],
  verdict: (tx: Db, run: Candidate) => Promise<unknown>,
): Promise<void> {
  return catalog.write(async (tx) => {
    for (const run of await stillGating(tx, runs)) await verdict(tx, run);
  });
}

/** `need` says what is wrong, and ends with what the person is to do. */
export function park(tools: ServiceTools, runs: readonly Candidate[], need: string): Promise<void> {
  tools.log('warn', `parked ${runs.map(({ note }) => note).join(', ')}: ${need}`);
  return decide(tools, runs, async (tx, { id, note, desk }) => {
    const parked = `${need}, then run "lull note retry ${note}"`;
    await tx.updateTable('runs').set({ state: 'submitted', parked }).where('id', '=', id).execute();
    await noteActivity(tx, desk);
  });
}

/** Gives the run back to its agent with the evidence, or fails the note once that has been done often enough. */
export function sendBack(tools: ServiceTools, run: Candidate, reason: string, evidence = ''): Promise<void> {
  tools.log('info', `refused ${run.note}: ${reason}`);
  return decide(tools, [run], async (tx) => {
    const goals = tx.selectFrom('goals').selectAll().where('note', '=', run.note);
    const goal = await goals.where('run', '=', run.id).executeTakeFirst();
    if (run.bounces >= maxBounces || goal?.state !== 'done') {
      const kept = `It was sent back ${run.bounces} times. Its branch ${run.branch} is kept`;
      const detail = `${oneLine(reason, 1000)} ${kept}; "lull note retry ${run.note}" takes it up again.`;
      return endRun(tx, run, 'failed', { state: 'failed', detail });
    }
    const message = `${reason}\n\n${evidence}`.trim();
    await applyEvent(tx, goal, { type: 'rework', message }, limitsOf(tools.config, goal));
    await tx
      .updateTable('runs')
      .set({ state: 'working', landing: null, bounces: run.bounces + 1, updated_at: Date.now() })
      .where('id', '=', run.id)
      .execute();
    await setNoteState(tx, run.note, 'running');
  });
}

/** The last word before the branch moves. False if a stop has been recorded, or another desk has taken a run over. */
export function recordLanding({ catalog }: ServiceTools, links: readonly Link[]): Promise<boolean> {
  const record = async (tx: Db): Promise<boolean> => {
    const runs = links.map(({ run }) => run);
    if (!(await mayMerge(tx, catalog.desk)) || (await stillGating(tx, runs)).length < runs.length) return false;
    for (const { run, commit } of links)
      await tx.updateTable('runs').set({ landing: commit }).where('id', '=', run.id).execute();
    return true;
  };
  return catalog.write(record, { quiet: true });
}

/** The commit by which this run, or an earlier one of its note, has reached `tip` with no record of it. */
export async function landedAs(catalog: Catalog, tool: Tool, note: string, tip: string): Promise<string | undefined> {
  const runs = await catalog.read((tx) => tx.selectFrom('runs').select('landing').where('note', '=', note).execute());
  for (const { landing } of runs) if (landing && (await isAncestor(tool.path, landing, tip))) return landing;
  return undefined;
}

type Landed = Omit<Link, 'parent'>;

async function recordMerged(tools: ServiceTools, links: Landed[], details: (string | undefined)[]): Promise<void> {
  const runs = links.map(({ run }) => run);
  await decide(tools, runs, (tx, run) => {
    const index = runs.indexOf(run);
    return endRun(tx, run, 'merged', {
      state: 'merged',
      merged_commit: links[index]?.commit,
      detail: details[index] ?? null,
    });
  });
  tools.log('info', `merged ${runs.map(({ note }) => note).join(', ')}`);
}

/** `tip` holds all of `links`. The worktrees go first: once the notes are merged, the factory may stop. */
export async function markMerged(tools: ServiceTools, tool: Tool, links: Landed[], tip: string): Promise<void> {
  const runs = links.map(({ run }) => run);
  await recordMerged(tools, links, await cleanUp(tool, runs, tip));
}

/** For a run whose note had landed by an earlier one, on a desk that was taken for dead. */
export function markSuperseded(tools: ServiceTools, link: Landed): Promise<void> {
  return recordMerged(tools, [link], [`an earlier run had landed; branch ${link.run.branch} was kept`]);
}

export async function closeEmpty(
  tools: ServiceTools,
  tool: Tool,
  run: Candidate,
  { branch, tip }: Target,
): Promise<void> {
  const [kept] = await cleanUp(tool, [run], tip);
  const detail = `nothing to merge: its branch has no commit that ${branch} lacks${kept ? `; ${kept}` : ''}`;
  await decide(tools, [run], (tx) => endRun(tx, run, 'abandoned', { state: 'closed', detail }));
}
