import { existsSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import type { Tool } from '../config/config.ts';
import { git, sideBySide, tryGit } from '../git/git.ts';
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

/** Returns why the folder is still there, if it is. */
async function removeFolder(run: Candidate): Promise<string | undefined> {
  // Half removed under its own name, it would pass for uncommitted work after a crash.
  const doomed = `${run.worktree}.merged`;
  try {
    if (existsSync(run.worktree)) {
      const reason = await reasonToKeep(run);
      if (reason) return `its worktree ${run.worktree} was kept: ${reason}`;
      renameSync(run.worktree, doomed);
    }
    await rm(doomed, { recursive: true, force: true });
    return undefined;
  } catch (error) {
    return `its worktree ${run.worktree} could not be removed: ${messageOf(error)}`;
  }
}

/** Removes the worktrees and branches of runs whose heads are in `tip`. For each that holds more, it says so. */
export async function cleanUp(tool: Tool, runs: readonly Candidate[], tip: string): Promise<(string | undefined)[]> {
  const kept = await sideBySide(runs, removeFolder);
  const gone = runs.filter((_, index) => !kept[index]);
  if (gone.length === 0) return kept;
  // One at a time: each reads the records of all the others.
  for (const { worktree } of gone) await tryGit(tool.path, ['worktree', 'remove', worktree]);
  const refs = gone.map(({ branch }) => `refs/heads/${branch}`);
  const { stdout } = await tryGit(tool.path, [
    'for-each-ref',
    `--merged=${tip}`,
    '--format=%(refname:strip=2)',
    ...refs,
  ]);
  if (stdout) await tryGit(tool.path, ['branch', '--quiet', '-D', ...stdout.split('\n')], { unstoppable: true });
  return kept;
}
