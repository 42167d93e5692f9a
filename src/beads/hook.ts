// The pre-commit hook. It is plain shell, so it works where lull is not installed.

import { existsSync, lstatSync, readFileSync, realpathSync, renameSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { failed, refused } from '../base/errors.ts';
import { writeText } from '../base/files.ts';
import { findProgram } from '../desk/programs.ts';
import { commonDir, git } from '../git/git.ts';
import { metadataPath, metadataPathspec } from './history.ts';

const mark = '# lull beads guard';
const optIn = 'lull.beadsGuard';
const shellShebang = /^#![ \t]*(?:\/usr\/bin\/env[ \t]+|\S*\/)(?:ba|da|k|z)?sh(?:[ \t][^\n]*)?\n/;

/** A commit that takes the file out, or leaves a tracked one as it is, passes. */
function check(isShared: boolean): string {
  const condition = isShared ? `git config --get ${optIn} >/dev/null && ` : '';
  return `${mark}
if ${condition}! git diff --cached --quiet --no-renames --diff-filter=d -- '${metadataPathspec}'; then
  echo "This commit holds ${metadataPath}, which is one clone's Beads identity." >&2
  echo "Take it out with: git reset -- '*${metadataPath}'" >&2
  exit 1
fi
`;
}

/** Puts the check where Git looks for hooks, ahead of any hook that is there. Returns the file, if it changed. */
export async function installHook(root: string): Promise<string | undefined> {
  const folder = resolve(root, await git(root, ['rev-parse', '--git-path', 'hooks']));
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
    throw failed(`core.hooksPath is ${folder}, which turns hooks off. Unset it, or name a folder, and run this again.`);
  const file = join(folder, 'pre-commit');
  const bytes = findProgram(file) ? readFileSync(file) : Buffer.alloc(0);
  const text = bytes.toString();
  const isShell = shellShebang.test(text) && Buffer.from(text).equals(bytes);

  // A hook outside the repository serves others too, which may track the file on purpose.
  const place = isShell ? realpathSync(file) : existsSync(folder) ? join(realpathSync(folder), 'pre-commit') : file;
  const isShared = ![root, await commonDir(root)].some((own) => place.startsWith(`${realpathSync(own)}/`));
  if (isShared) await git(root, ['config', optIn, 'true']);
  if (text.includes(mark)) return undefined;

  if (isShell) {
    // In the same file, as hook managers go by its name; and first, as the rest may end in `exec` or `exit`.
    const guarded = text.replace(shellShebang, (shebang) => shebang + check(isShared));
    await writeText(file, guarded, statSync(file).mode & 0o7777);
    return file;
  }
  const earlier = `${file}.before-lull`;
  if (lstatSync(file, { throwIfNoEntry: false })) {
    if (existsSync(earlier)) throw refused(`${earlier} is in the way of ${file}. Remove one, and run this again.`);
    renameSync(file, earlier);
  }
  const handOver = 'if [ -x "$0.before-lull" ]; then exec "$0.before-lull" "$@"; fi\n';
  await writeText(file, `#!/bin/sh\n${check(isShared)}${existsSync(earlier) ? handOver : ''}`, 0o755);
  return file;
}
