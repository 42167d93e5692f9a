// Turns a claimed run into a worktree and a goal. A dispatcher that dies here is made up for by the next.

import { failed, messageOf } from '../base/errors.ts';
import { CatalogError } from '../catalog/catalog.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { fingerprint, uncommitted } from '../git/worktree.ts';
import { createGoal } from '../goals/store.ts';
import { endJobs, jobEnvironment, runJob } from '../jobs/jobs.ts';
import { endRun } from '../notes/state.ts';
import type { ServiceTools } from '../service/service.ts';
import { noteActivity } from '../session/row.ts';
import { errorName } from '../systemd/bus.ts';
import { jobUnit } from '../systemd/names.ts';
import { addWorktree } from './worktree.ts';

type Run = Row<'runs'>;

/** Returns false if a stop or a kill cut it short. */
async function runSetup({ context }: ServiceTools, tool: Tool, run: Run, cwd: string): Promise<boolean> {
  if (!tool.setup) return true;
  const unit = jobUnit('setup', run.id);
  await endJobs(context, [unit]);
  const spec = {
    argv: ['/bin/sh', '-c', tool.setup],
    cwd,
    env: jobEnvironment(context),
    timeoutMs: tool.gateTimeoutMs,
  };
  const { end, exitCode, tail } = await runJob(context, unit, `lull setup for ${run.note}`, spec);
  if (end === 'interrupted' || exitCode === 0) return exitCode === 0;
  throw failed(
    `its setup ${end === 'timeout' ? 'ran past gate_timeout' : `exited with ${exitCode}`}: ${tail.slice(-2000)}`,
  );
}

async function isStaging(tx: Db, run: Run): Promise<boolean> {
  return (await tx.selectFrom('runs').select('state').where('id', '=', run.id).executeTakeFirst())?.state === 'staging';
}

/** Gives the seat its goal. */
export async function beginWork(
  tx: Db,
  run: Run,
  role: string,
  staged: { worktree: string; baseline: string; fingerprint: string },
): Promise<void> {
  const { desk, seat, note } = run;
  const { title, body, bead } = await tx
    .selectFrom('notes')
    .select(['title', 'body', 'bead'])
    .where('id', '=', note)
    .executeTakeFirstOrThrow();
  await tx
    .updateTable('runs')
    .set({ state: 'working', baseline: staged.baseline, updated_at: Date.now() })
    .where('id', '=', run.id)
    .execute();
  const issue = bead && `This is the Beads issue ${bead}. Do not close it: lull does, once your work has merged.`;
  const text = [title, body, issue].filter(Boolean).join('\n\n');
  await createGoal(tx, {
    desk,
    seat,
    role,
    note,
    run: run.id,
    text,
    worktree: staged.worktree,
    fingerprint: staged.fingerprint,
  });
  await noteActivity(tx, desk);
}

async function prepare(tools: ServiceTools, run: Run): Promise<((tx: Db) => Promise<void>) | undefined> {
  const tool = tools.config.tools.get(run.tool);
  const role = tool?.role;
  if (!tool || !role) return (tx) => endRun(tx, run, 'abandoned', { state: 'queued' });
  const beads = tool.tracker === 'beads' ? await import('../beads/claim.ts') : undefined;
  const unclaimed = await beads?.claimIssue(tools.context, tool, run);
  if (unclaimed) return unclaimed;
  const worktree = await addWorktree(tools, tool, run);
  const unbound = await beads?.bindWorktree(tools.context, tool, run, worktree);
  if (unbound) return unbound;
  if (!(await runSetup(tools, tool, run, worktree))) return undefined;
  const changes = await uncommitted(worktree);
  const baseline = run.baseline ?? JSON.stringify(changes.map(({ path }) => path));
  const staged = { worktree, baseline, fingerprint: await fingerprint(worktree, changes) };
  return (tx) => beginWork(tx, run, role, staged);
}

/** Returns false if it has to be tried again. A note whose worktree or setup fails is `failed`, with no prompt spent. */
export async function stageRun(tools: ServiceTools, run: Run): Promise<boolean> {
  const { catalog, log } = tools;
  const finish = await prepare(tools, run).catch((error: unknown) => {
    // A catalog or a bus that is down, or a stop that refuses the setup's unit, is not the note's fault.
    if (error instanceof CatalogError || errorName(error)) throw error;
    log('error', `cannot stage ${run.note}: ${messageOf(error)}`);
    return (tx: Db) => endRun(tx, run, 'failed', { state: 'failed', detail: messageOf(error) });
  });
  // The note may have been closed or taken over meanwhile.
  if (finish) await catalog.write(async (tx) => ((await isStaging(tx, run)) ? finish(tx) : undefined));
  return finish !== undefined;
}
