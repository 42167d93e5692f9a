// Writes the server's identity into a clone.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { readText, writeText } from '../base/files.ts';
import { git } from '../git/git.ts';
import { metadataPath } from './history.ts';
import { refuseIf } from './identity.ts';
import { type Address, newMetadata, portFile } from './settings.ts';
import {
  appendLines,
  beadsFile,
  isIgnored,
  isTracked,
  readMetadata,
  redirectProblem,
  writeMetadata,
} from './workspace.ts';

/** Keeps what lull and bd write in .beads out of `git add`, with no change to anything that is committed. */
async function ignoreLocalFiles(folder: string): Promise<void> {
  const rules = beadsFile(folder, '.gitignore');
  if (!existsSync(rules)) await writeText(rules, '*\n');
  for (const path of [metadataPath, '.beads/dolt-server.port']) {
    if (await isIgnored(folder, path)) continue;
    const file = resolve(folder, await git(folder, ['rev-parse', '--git-path', 'info/exclude']));
    if (!readText(file)?.includes(`**/${path}`)) appendLines(file, `**/${path}`);
  }
}

/** Points the clone's bd at the server. The metadata file's other keys stay. */
export async function bindClone(folder: string, address: Address, id: string): Promise<void> {
  refuseIf(redirectProblem(folder));
  await ignoreLocalFiles(folder);
  const before = readMetadata(folder) ?? {};
  const server = { dolt_server_host: address.host, dolt_server_user: address.user };
  const named = Object.entries(server).filter(([key]) => key in before);
  const after = { ...before, ...Object.fromEntries(named), ...newMetadata(address, id) };
  if (JSON.stringify(after) !== JSON.stringify(before)) await writeMetadata(folder, after);
  await writeText(portFile(folder), address.port);
}

/** Keeps the change to a metadata file that is tracked out of an agent's `git add -A` and `git commit -a`. */
export async function hideMetadata(worktree: string): Promise<void> {
  if (await isTracked(worktree)) await git(worktree, ['update-index', '--skip-worktree', metadataPath]);
}
