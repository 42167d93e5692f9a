// Builds the commits that a batch would put on the target branch, each on top of the one before.
import { failed } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import { authorIn } from '../git/author.ts';
import { git, tryGit } from '../git/git.ts';
import type { Target } from '../git/target.ts';
import type { Candidate } from './queue.ts';

export interface Link {
  run: Candidate;
  parent: string;
  commit: string;
}

export interface Chain {
  links: Link[];
  /** Branches that cannot be merged into the target, with the evidence. */
  conflicts: { run: Candidate; evidence: string }[];
}

async function mergeTrees(clone: string, ours: string, head: string): Promise<{ tree: string } | { evidence: string }> {
  const { ok, stdout, stderr } = await tryGit(clone, ['merge-tree', '--write-tree', '--name-only', ours, head]);
  if (ok) return { tree: stdout.trim() };
  if (stdout) return { evidence: (stdout.match(/^CONFLICT.*/gm) ?? []).slice(0, 100).join('\n') };
  if (stderr.includes('unrelated histories')) return { evidence: stderr };
  throw failed(`git merge-tree failed in ${clone}: ${stderr}`);
}

/** A branch that only conflicts with others of the batch, or that one of them contains, is left for the next round. */
export async function buildChain(tool: Tool, clone: string, { tip }: Target, runs: Candidate[]): Promise<Chain> {
  const chain: Chain = { links: [], conflicts: [] };
  const { variables: author } = await authorIn(tool.path);
  const tipSeconds = Number(await git(clone, ['log', '-1', '--no-show-signature', '--format=%ct', tip]));
  for (const run of runs) {
    const parent = chain.links.at(-1)?.commit ?? tip;
    const { stdout: base } = await tryGit(clone, ['merge-base', parent, run.head]);
    if (base === run.head) continue;
    if (base === parent) {
      chain.links.push({ run, parent, commit: run.head });
      continue;
    }
    const merged = await mergeTrees(clone, parent, run.head);
    if ('evidence' in merged) {
      if (parent === tip) chain.conflicts.push({ run, ...merged });
      continue;
    }
    // With no date from the clock, the same merge is the same commit, and a gate that it passed still counts.
    const date = `@${Math.max(tipSeconds, Math.floor(run.updated_at / 1000))} +0000`;
    const commit = await git(clone, ['commit-tree', merged.tree, '-p', parent, '-p', run.head], {
      input: `Merge ${run.note}: ${oneLine(run.title)}\n`,
      env: { ...author, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date },
    });
    chain.links.push({ run, parent, commit });
  }
  return chain;
}
