import { rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readText } from '../base/files.ts';

/** The git folder of a worktree, and the one that it shares with the repository's other worktrees. */
export function gitFolders(worktree: string, isLinked: boolean): { own: string; shared: string } {
  const link = isLinked ? /^gitdir: (.*)/.exec(readText(join(worktree, '.git')) ?? '')?.[1] : undefined;
  const own = resolve(worktree, link ?? '.git');
  return { own, shared: resolve(own, readText(join(own, 'commondir'))?.trim() ?? '.') };
}

/**
 * A git that was killed leaves its locks, and every later commit fails on them. Call this only once the turn's unit is
 * empty. It touches no lock that another worktree could hold.
 */
export function removeStaleLocks(worktree: string, branch: string | undefined): void {
  const { own, shared } = gitFolders(worktree, branch !== undefined);
  const locks = ['index', 'HEAD', 'ORIG_HEAD'].map((name) => join(own, name));
  const ownBranch = branch ?? /^ref: refs\/heads\/(.*)/.exec(readText(join(own, 'HEAD')) ?? '')?.[1];
  if (ownBranch) locks.push(join(shared, 'refs/heads', ownBranch));
  for (const path of locks) rmSync(`${path}.lock`, { force: true });
}

/**
 * A `git worktree add` that was killed can leave a record with no valid HEAD, on which `git fetch`, `git gc` and
 * `git log --all` fail in the person's own checkout. Call this only while nothing is making the worktree.
 */
export function removeIfHalfMade(worktree: string): void {
  const { own } = gitFolders(worktree, statSync(join(worktree, '.git'), { throwIfNoEntry: false })?.isFile() ?? false);
  if (readText(join(own, 'locked'))?.trim() !== 'initializing') return;
  for (const folder of [own, worktree]) rmSync(folder, { recursive: true, force: true });
}
