// Keeps the metadata file out of the repository at hand. It needs no lull.ini and no server, so it runs in CI.
import { join, resolve } from 'node:path';
import { badUsage } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { oneLine } from '../base/text.ts';
import { commitOf, git, tryGit } from '../git/git.ts';
import { metadataArrival, metadataPath, metadataPathspec } from './history.ts';
import { installHook } from './hook.ts';
import { appendLines, beadsFile, isIgnored } from './workspace.ts';

export interface GuardOptions {
  /** Adds the ignore rule and the hook. */
  install?: boolean;
  /** Also looks at each commit after this one. */
  since?: string;
  /** Inside a hook, `git commit -a` stages to an index of its own. */
  indexFile?: string | undefined;
}

export interface Guard {
  path: string;
  ok: boolean;
  /** The metadata files that are tracked or staged. */
  files: string[];
  /** Where, after `since`, one was brought in. */
  arrival: string | null;
  /** The files that `install` changed. */
  changed: string[];
}

async function installRule(root: string): Promise<string[]> {
  const changed: string[] = [];
  const add = (file: string, rule: string): void => {
    appendLines(file, `# One clone's Beads identity. The server owns it.\n${rule}`);
    changed.push(file);
  };
  const rules = join(root, '.gitignore');
  if (!/^(\/|\*\*\/)?\.beads\/metadata\.json *$/m.test(readText(rules) ?? '')) add(rules, metadataPath);
  // A "!metadata.json" nearer to the file, or later in the same one, outranks the rule.
  if (!(await isIgnored(root))) add(beadsFile(root, '.gitignore'), 'metadata.json');
  return changed;
}

async function arrivalSince(root: string, since: string): Promise<string | undefined> {
  const base = since.startsWith('-') ? undefined : await commitOf(root, since);
  if (!base) throw badUsage(`${root} has no commit ${oneLine(since)}. Fetch it, or correct --since.`);
  return metadataArrival(root, base, 'HEAD');
}

export async function guardRepository(folder: string, options: GuardOptions = {}): Promise<Guard> {
  const { install, since, indexFile } = options;
  const top = await tryGit(folder, ['rev-parse', '--show-toplevel']);
  if (!top.ok) throw badUsage(`Cannot guard ${folder}: ${oneLine(top.stderr, 300)}. Run this in a Git repository.`);
  const path = top.stdout;
  const arrival = (since !== undefined && (await arrivalSince(path, since))) || null;
  const hook = install && (await installHook(path));
  const changed = [...(install ? await installRule(path) : []), ...(hook ? [hook] : [])];
  const env: Record<string, string> = indexFile ? { GIT_INDEX_FILE: resolve(folder, indexFile) } : {};
  const listed = await git(path, ['ls-files', '-z', '--', metadataPathspec], { env });
  const files = [...new Set(listed.split('\0').filter(Boolean))];
  return { path, ok: files.length === 0 && !arrival, files, arrival, changed };
}
