import { git } from '../git/git.ts';

export const metadataPath = '.beads/metadata.json';

/** The file in any workspace of a repository, in any letter case: some file systems ignore that. */
export const metadataPathspec = `:(top,glob,icase)**/${metadataPath}`;

/** In `--name-status` output, a line for a file that is there afterwards. A merge has one letter for each parent. */
const keptFile = /^[AMT]+\t/m;

/** Where `head` adds or changes the file, as against `base`. Taking it out, or leaving it as it was, is not that. */
export async function metadataArrival(folder: string, base: string, head: string): Promise<string | undefined> {
  const listing = ['--name-status', '--no-renames', '--no-color'];
  const [log, diff] = await Promise.all([
    git(folder, [
      ...['log', '--full-history', '--root', '-c', '--reverse', '--format=%x00%h', ...listing],
      ...[`${base}..${head}`, '--', metadataPathspec],
    ]),
    // A merge can also bring it back from an old commit, by taking that side whole.
    git(folder, ['diff', ...listing, `${base}...${head}`, '--', metadataPathspec]).catch(() => ''),
  ]);
  const commit = log.split('\0').find((entry) => keptFile.test(entry));
  if (commit) return `commit ${commit.split('\n', 1)[0]}`;
  return keptFile.test(diff) ? 'a merge' : undefined;
}
