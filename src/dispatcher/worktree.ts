import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { makePrivateDir } from '../base/files.ts';
import type { Row } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { removeIfHalfMade } from '../git/folders.ts';
import { commitOf, git } from '../git/git.ts';
import { readTarget } from '../git/target.ts';
import { isWorktree } from '../git/worktree.ts';
import type { ServiceTools } from '../service/service.ts';

type Run = Row<'runs'>;

/** Two `git worktree add` in one repository can trip over each other's half-made files. */
const inTurn = pLimit(1);

async function chooseBranch(
  { catalog }: ServiceTools,
  tool: Tool,
  run: Run,
): Promise<Pick<Run, 'branch' | 'worktree'>> {
  // What is there already belongs to another desk, or to a catalog that is gone.
  const isTaken = existsSync(run.worktree) || (await commitOf(tool.path, `refs/heads/lull/${run.note}`));
  const suffix = isTaken ? `-${crypto.randomUUID().slice(0, 8)}` : '';
  const place = { branch: `lull/${run.note}${suffix}`, worktree: run.worktree + suffix };
  await catalog.write((tx) => tx.updateTable('runs').set(place).where('id', '=', run.id).execute(), { quiet: true });
  return place;
}

/** Returns its path. A run that had one goes on in it. */
export async function addWorktree(tools: ServiceTools, tool: Tool, run: Run): Promise<string> {
  removeIfHalfMade(run.worktree);
  // With a baseline, an agent has had this worktree.
  if (run.baseline !== null && isWorktree(run.worktree)) return run.worktree;
  const [{ tip }, { branch, worktree }] = await Promise.all([
    readTarget(tool),
    run.branch ? run : chooseBranch(tools, tool, run),
  ]);
  const hasBranch = run.branch !== '' && (await commitOf(tool.path, `refs/heads/${branch}`));
  if (run.baseline === null) rmSync(worktree, { recursive: true, force: true });
  makePrivateDir(dirname(worktree));
  // Forced twice, to take over the record of a worktree whose folder is gone or was left half-made.
  const add = (create: '-b' | '-B'): Promise<string> => {
    const place = hasBranch ? [worktree, branch] : [create, branch, worktree, tip];
    return git(tool.path, ['worktree', 'add', '--quiet', '--force', '--force', ...place]);
  };
  // A try that fails may have made the branch.
  await inTurn(() => add('-b').catch(() => add('-B')));
  return worktree;
}
