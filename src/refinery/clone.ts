// The refinery's own clone of a tool. Nothing in it is worth keeping, so a damaged one is made anew.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { makePrivateDir } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import type { Tool } from '../config/config.ts';
import { copyCommits, git } from '../git/git.ts';
import type { Target } from '../git/target.ts';

export function refineryClone(paths: Paths, tool: Pick<Tool, 'name'>): string {
  return join(paths.state, 'refinery', tool.name);
}

/** Leaves exactly the files of `commit`: what an earlier gate built must not decide this one. */
export async function checkOut(clone: string, commit: string): Promise<void> {
  // Had a gate removed .git, git would look further up, and clean a repository that holds the home.
  const options = { env: { GIT_CEILING_DIRECTORIES: dirname(clone) }, config: { 'core.hooksPath': '/dev/null' } };
  rmSync(join(clone, '.git/index.lock'), { force: true });
  await git(clone, ['checkout', '--quiet', '--force', '--detach', commit], options);
  await git(clone, ['clean', '--quiet', '-ffdx', '--exclude=/.beads/'], options);
}

async function makeClone(tool: Tool, clone: string): Promise<void> {
  const draft = join(dirname(clone), `.${tool.name}.part`);
  makePrivateDir(dirname(clone));
  for (const folder of [clone, draft]) await rm(folder, { recursive: true, force: true });
  await git(dirname(clone), ['clone', '--quiet', '--no-checkout', tool.path, draft]);
  renameSync(draft, clone);
}

/** Returns the clone, with `heads` in it and the target checked out. */
export async function prepareClone(
  paths: Paths,
  tool: Tool,
  target: Target,
  heads: readonly string[],
): Promise<string> {
  const { branch, tip } = target;
  const clone = refineryClone(paths, tool);
  const fill = async (): Promise<string> => {
    await copyCommits(tool.path, clone, [tip, ...heads]);
    await checkOut(clone, tip);
    // A gate may compare with the branch, and the next fetch sends all that no ref here reaches.
    const input = ['heads', 'remotes/origin'].map((kind) => `update refs/${kind}/${branch} ${tip}\n`).join('');
    await git(clone, ['update-ref', '--stdin'], { input });
    return clone;
  };
  const anew = (): Promise<string> => makeClone(tool, clone).then(fill);
  return existsSync(join(clone, '.git/HEAD')) ? fill().catch(anew) : anew();
}
