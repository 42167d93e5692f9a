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
async function ignoreLocalFiles(folder: string, names: readonly string[]): Promise<void> {
  const rules = beadsFile(folder, '.gitignore');
  if (!existsSync(rules)) await writeText(rules, '*\n');
  for (const path of names.map((name) => `.beads/${name}`)) {
    if (await isIgnored(folder, path)) continue;
    const file = resolve(folder, await git(folder, ['rev-parse', '--git-path', 'info/exclude']));
    if (!readText(file)?.includes(`**/${path}`)) appendLines(file, `**/${path}`);
  }
}

/** Points the clone's bd at the server. The metadata file's other keys stay. */
export async function bindClone(folder: string, address: Address, id: string): Promise<void> {
  refuseIf(redirectProblem(folder));
  await ignoreLocalFiles(folder, ['metadata.json', 'dolt-server.port']);
  const before = readMetadata(folder) ?? {};
  const server = { dolt_server_host: address.host, dolt_server_user: address.user };
  const named = Object.entries(server).filter(([key]) => key in before);
  const after = { ...before, ...Object.fromEntries(named), ...newMetadata(address, id) };
  if (JSON.stringify(after) !== JSON.stringify(before)) await writeMetadata(folder, after);
  await writeText(portFile(folder), address.port);
}

/** For lull's own clones, where a setup or a gate may run bd with none of lull's variables. */
export async function bindOwnClone(folder: string, address: Address, id: string): Promise<void> {
  await bindClone(folder, address, id);
  await ignoreLocalFiles(folder, ['.env']);
  const variables = beadsFile(folder, '.env');
  // A bd that finds its server gone would start an empty one.
  if (!existsSync(variables)) await writeText(variables, 'BEADS_DOLT_AUTO_START=0\n');
}

/** Keeps the change to a metadata file that is tracked out of an agent's `git add -A` and `git commit -a`. */
export async function hideMetadata(worktree: string): Promise<void> {
  if (await isTracked(worktree)) await git(worktree, ['update-index', '--skip-worktree', metadataPath]);
}
