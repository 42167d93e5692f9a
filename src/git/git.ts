import pLimit from 'p-limit';
import { failed } from '../base/errors.ts';
import { withoutPasswords } from '../base/text.ts';

export interface GitResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

export interface GitOptions {
  input?: string;
  env?: Record<string, string>;
  /** Settings that outrank the user's, as with `git -c`. */
  config?: Record<string, string>;
  /** A stop's SIGTERM does not reach it, so it has the stop's whole timeout to finish in. */
  unstoppable?: boolean;
}

const timeoutMs = 10 * 60_000;

/** Inside a git hook these name the hook's repository, whatever folder git is run in. */
const repositoryVariables = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

/** Runs git in a folder. It never asks for a password, and takes no lock that it can do without. */
export async function tryGit(folder: string, args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
  const settings = Object.entries(options.config ?? {}).flatMap(([key, value]) => ['-c', `${key}=${value}`]);
  // Blocked, not ignored: git puts a handler of its own in place of an ignored signal.
  const [file, ...shield] = options.unstoppable ? ['env', '--block-signal=TERM,HUP,PIPE', 'git'] : ['git'];
  // A quiet service never runs git, and is spared its memory.
  const { execa } = await import('execa');
  const result = await execa(file, [...shield, '-C', folder, ...settings, ...args], {
    env: { ...repositoryVariables, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', LC_ALL: 'C', ...options.env },
    ...(options.input === undefined ? { stdin: 'ignore' } : { input: options.input }),
    timeout: timeoutMs,
    reject: false,
    // execa's clean-up handles SIGTERM while git runs, and loses one that comes as git ends. systemd ends the child.
    cleanup: false,
  });
  const stderr = withoutPasswords(result.stderr || result.shortMessage || '');
  return { ok: !result.failed, stdout: result.stdout ?? '', stderr };
}

/** As `tryGit`, but returns stdout, and throws if git fails. */
export async function git(folder: string, args: readonly string[], options?: GitOptions): Promise<string> {
  const { ok, stdout, stderr } = await tryGit(folder, args, options);
  if (!ok) throw failed(`git ${args[0]} failed in ${folder}: ${stderr}`);
  return stdout;
}

const gitsAtOnce = 4;

/** Maps `items` through work that runs git, a few at a time. */
export function sideBySide<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  return pLimit(gitsAtOnce).map(items, work);
}

/** The commit that a name stands for, if there is one. */
export async function commitOf(folder: string, name: string): Promise<string | undefined> {
  const { ok, stdout } = await tryGit(folder, ['rev-parse', '--verify', '--quiet', `${name}^{commit}`]);
  return ok ? stdout : undefined;
}

export async function isAncestor(folder: string, ancestor: string, commit: string): Promise<boolean> {
  return (await tryGit(folder, ['merge-base', '--is-ancestor', ancestor, commit])).ok;
}

/** The commits that lead to `heads` and are not in `base`. A head that the repository lacks is left out. */
export async function commitsBeyond(folder: string, base: string, heads: readonly string[]): Promise<Set<string>> {
  return new Set((await git(folder, ['rev-list', '--ignore-missing', ...heads, `^${base}`, '--'])).split('\n'));
}

/** Copies commits from another repository on this machine. It writes no ref. */
export async function copyCommits(from: string, to: string, commits: readonly string[]): Promise<void> {
  const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--update-shallow'];
  // Only version 2 of the protocol serves a commit that no ref names.
  await git(to, ['fetch', ...flags, from, ...commits], { config: { 'protocol.version': '2' } });
}

export async function changedPaths(folder: string, from: string, to: string): Promise<string[]> {
  return (await git(folder, ['diff-tree', '-r', '-z', '--name-only', from, to])).split('\0').filter(Boolean);
}

/** The folder that holds the refs and objects of a repository and all its worktrees. */
export function commonDir(folder: string): Promise<string> {
  return git(folder, ['rev-parse', '--path-format=absolute', '--git-common-dir']);
}
