// Moves a tool's target branch forward to a commit that descends from it, or says why it cannot.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../base/files.ts';
import { oneLine } from '../base/text.ts';
import { sleep } from '../base/time.ts';
import type { Tool } from '../config/config.ts';
import { changedPaths, commonDir, type GitResult, git, isAncestor, tryGit } from './git.ts';
import { readTarget, type Target } from './target.ts';
import { uncommitted } from './worktree.ts';

export interface Refusal {
  why: string;
  /** The files that are in the way, if that is the reason. */
  paths: string[];
}

/** `moved`: someone else has changed the branch since `Target` was read. */
export type Landing = 'landed' | 'moved' | Refusal;

/** An editor's `git status` holds the index for a moment, and a network drops a connection now and then. */
const pausesMs = [250, 1000];

/** A rebase or a bisect leaves its branch not checked out, and yet counts on finding it unchanged. */
async function operationOn(repository: string, branch: string): Promise<string | undefined> {
  const common = await commonDir(repository);
  const linked = join(common, 'worktrees');
  const gitDirs = [common, ...(existsSync(linked) ? readdirSync(linked) : []).map((name) => join(linked, name))];
  for (const gitDir of gitDirs) {
    const names = (file: string, line: string): boolean =>
      (readText(join(gitDir, file)) ?? '').split('\n').includes(line);
    const rebaseFiles = ['rebase-merge/head-name', 'rebase-merge/update-refs', 'rebase-apply/head-name'];
    if (rebaseFiles.some((file) => names(file, `refs/heads/${branch}`))) return 'a rebase';
    if (names('BISECT_START', branch)) return 'a bisect';
    const unfinished = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'sequencer', 'rebase-apply'];
    if (names('HEAD', `ref: refs/heads/${branch}`) && unfinished.some((file) => existsSync(join(gitDir, file))))
      return 'a merge, cherry-pick, revert or am';
  }
  return undefined;
}

async function checkoutOf(repository: string, branch: string): Promise<string | undefined> {
  const entries = (await git(repository, ['worktree', 'list', '--porcelain', '-z'])).split('\0\0');
  return entries
    .map((entry) => entry.split('\0'))
    .filter((lines) => lines.includes(`branch refs/heads/${branch}`))
    .map(([first = '']) => first.replace(/^worktree /, ''))
    .find((folder) => existsSync(folder));
}

function inTheWay(checkout: string, paths: string[]): Refusal {
  const names = oneLine(paths.join(', '), 80);
  return { why: `would touch uncommitted files in ${checkout} (${names}): commit, stash or move them`, paths };
}

function refusalOf({ ok, stderr }: GitResult, what: string): Refusal | undefined {
  const reason = oneLine(stderr.replace(/^hint:.*$/gm, ''), 400);
  return ok ? undefined : { why: `cannot ${what} (${reason}): put that right`, paths: [] };
}

async function moveCheckout(checkout: string, { branch, tip }: Target, commit: string): Promise<Refusal | undefined> {
  // git itself would bring back a file that the person has deleted.
  const changed = new Set(await changedPaths(checkout, tip, commit));
  const touched = (await uncommitted(checkout)).map(({ path }) => path).filter((path) => changed.has(path));
  if (touched.length > 0) return inTheWay(checkout, touched);
  // On a large checkout, the person has had time to switch branches or to reset this one.
  const head = await git(checkout, ['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD']);
  if (head !== `${tip}\nrefs/heads/${branch}`) return { why: `found ${checkout} changing: let it settle`, paths: [] };
  const flags = ['--quiet', '--ff-only', '--no-overwrite-ignore', '--no-autostash'];
  const config = { [`branch.${branch}.mergeOptions`]: '', 'maintenance.auto': 'false' };
  const result = await tryGit(checkout, ['merge', ...flags, commit], { config, unstoppable: true });
  const listed = result.ok ? [] : [...result.stderr.matchAll(/^\t(.+)$/gm)].map(([, path = '']) => path);
  return listed.length > 0 ? inTheWay(checkout, listed) : refusalOf(result, `move ${branch} in ${checkout}`);
}

async function move(tool: Tool, target: Target, commit: string): Promise<Refusal | undefined> {
  const { branch, tip } = target;
  const ref = `refs/heads/${branch}`;
  if (tool.remote) {
    const push = ['push', '--quiet', '--no-follow-tags', tool.remote, `${commit}:${ref}`];
    return refusalOf(await tryGit(tool.path, push), `push to ${branch}`);
  }
  const operation = await operationOn(tool.path, branch);
  if (operation) return { why: `would disturb ${operation} on ${branch} in ${tool.path}: finish it`, paths: [] };
  const checkout = await checkoutOf(tool.path, branch);
  if (checkout) return moveCheckout(checkout, target, commit);
  const update = ['update-ref', '-m', 'lull: merge', ref, commit, tip];
  return refusalOf(await tryGit(tool.path, update, { unstoppable: true }), `move ${branch}`);
}

/** The tool's repository must hold `commit`. Only the branch itself is believed, never git's exit code. */
export async function land(tool: Tool, target: Target, commit: string): Promise<Landing> {
  let refusal: Refusal | undefined;
  for (let tries = 0; ; tries++) {
    const { tip } = await readTarget(tool);
    if (tip !== target.tip) return (await isAncestor(tool.path, commit, tip)) ? 'landed' : 'moved';
    if (tries > pausesMs.length || refusal?.paths.length)
      return refusal ?? { why: `was accepted, but ${target.branch} stayed where it was: see to its hooks`, paths: [] };
    await sleep(pausesMs[tries - 1] ?? 0);
    refusal = await move(tool, target, commit);
  }
}
