import { existsSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import type { Tool } from '../config/config.ts';
import { git, isAncestor, tryGit } from '../git/git.ts';
import { isWorktree, leftovers } from '../git/worktree.ts';
import type { Candidate } from './queue.ts';

async function reasonToKeep(run: Candidate): Promise<string | undefined> {
  if (!isWorktree(run.worktree)) return 'it is no git worktree any more';
  const [head, ...gitDir] = (await git(run.worktree, ['rev-parse', 'HEAD', '--absolute-git-dir'])).split('\n');
  const has = (name: string): boolean => existsSync(join(gitDir.join('\n'), name));
  if (head !== run.head) return 'it has moved on to other commits';
  if (has('locked')) return 'it is locked';
  if (has('modules')) return 'its submodules may hold commits that are nowhere else';
  return (await leftovers(run)).length > 0 ? 'it has uncommitted files' : undefined;
}

/** Removes the worktree and branch of a run whose head is on the target. If they hold more than that, it says so. */
export async function cleanUp(tool: Tool, run: Candidate): Promise<string | undefined> {
  // Half removed under its own name, it would pass for uncommitted work after a crash.
  const doomed = `${run.worktree}.merged`;
  try {
    if (existsSync(run.worktree)) {
      const reason = await reasonToKeep(run);
      if (reason) return `its worktree ${run.worktree} was kept: ${reason}`;
      renameSync(run.worktree, doomed);
    }
    await tryGit(tool.path, ['worktree', 'remove', run.worktree]);
    if (await isAncestor(tool.path, `refs/heads/${run.branch}`, run.head))
      await tryGit(tool.path, ['branch', '--quiet', '-D', run.branch], { unstoppable: true });
    await rm(doomed, { recursive: true, force: true });
    return undefined;
  } catch (error) {
    return `its worktree ${run.worktree} could not be removed: ${messageOf(error)}`;
  }
}
