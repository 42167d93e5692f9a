import { tryGit } from './git.ts';

export interface Author {
  /** Git's settings name a person here, so it needs none of `variables`. */
  isConfigured: boolean;
  variables: Record<string, string>;
}

/** Who commits in this repository: the person that git's settings name, or else lull. */
export async function authorIn(folder: string): Promise<Author> {
  const { stdout } = await tryGit(folder, ['config', '--get-regexp', '^user\\.(name|email)$']);
  const set: Record<string, string> = Object.fromEntries(stdout.split('\n').map((line) => line.split(/ (.*)/, 2)));
  const [name, email] = [set['user.name'] || 'lull', set['user.email'] || 'lull@localhost'];
  return {
    isConfigured: Boolean(set['user.name'] && set['user.email']),
    variables: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email },
  };
}
