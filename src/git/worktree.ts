import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { git, tryGit } from './git.ts';

export interface Change {
  path: string;
  tracked: boolean;
}

/** What differs from HEAD, ignored files aside. */
export async function uncommitted(worktree: string): Promise<Change[]> {
  const status = await git(worktree, ['status', '--porcelain', '-z', '--untracked-files=all', '--no-renames']);
  return status
    .split('\0')
    .filter(Boolean)
    .map((entry) => ({ path: entry.slice(3), tracked: !entry.startsWith('??') }));
}

/** The uncommitted changes that are the agent's: those that the tool's setup did not make. */
export async function leftovers(run: { worktree: string; baseline: string | null }): Promise<Change[]> {
  const baseline = new Set<string>(JSON.parse(run.baseline ?? '[]'));
  return (await uncommitted(run.worktree)).filter(({ path }) => !baseline.has(path));
}

const contentBudgetBytes = 16 * 1024 * 1024;

/** A digest of the worktree's content. Empty commits and rewrites of the same bytes leave it as it is. */
export async function fingerprint(worktree: string, known?: Change[]): Promise<string> {
  const [tree, changes] = await Promise.all([
    tryGit(worktree, ['rev-parse', 'HEAD^{tree}']),
    known ?? uncommitted(worktree),
  ]);
  const digest = createHash('sha256').update(tree.stdout);
  let budgetBytes = contentBudgetBytes;
  for (const { path } of changes) {
    const file = join(worktree, path);
    const stat = lstatSync(file, { throwIfNoEntry: false });
    const readable = stat?.isFile() === true && stat.size <= budgetBytes;
    if (readable) budgetBytes -= stat.size;
    digest
      .update(`\0${path}\0${stat?.mode}\0`)
      .update(readable ? readFileSync(file) : `${stat?.size} ${stat?.mtimeMs}`);
  }
  return digest.digest('hex');
}

export function isWorktree(folder: string): boolean {
  return existsSync(join(folder, '.git'));
}
