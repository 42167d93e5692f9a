import { failed } from '../base/errors.ts';
import type { Tool } from '../config/config.ts';
import { git } from './git.ts';

export interface Target {
  branch: string;
  /** Its newest commit, which the tool's repository holds. */
  tip: string;
}

/** The branch that a tool's work starts from and lands on. With `remote`, it is that remote's, freshly fetched. */
export async function readTarget(tool: Tool): Promise<Target> {
  const candidates = tool.branch ? [tool.branch] : ['main', 'master'];
  const refs = candidates.map((branch) => `refs/heads/${branch}`);
  const listing = tool.remote
    ? await git(tool.path, ['ls-remote', tool.remote, ...refs])
    : await git(tool.path, ['for-each-ref', '--format=%(objectname)%09%(refname)', ...refs]);
  const tips = new Map(listing.split('\n').map((line) => line.split('\t').reverse() as [string, string]));
  for (const branch of candidates) {
    const tip = tips.get(`refs/heads/${branch}`);
    if (!tip) continue;
    // No ref is written, so fetches for several notes at once do not compete for a lock.
    const fetch = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--refmap='];
    if (tool.remote) await git(tool.path, [...fetch, tool.remote, `refs/heads/${branch}`]);
    return { branch, tip };
  }
  const place = tool.remote ? 'Its remote' : tool.path;
  throw failed(`${place} has no branch ${candidates.join(' or ')}. Set branch under [tool.${tool.name}] in lull.ini.`);
}
