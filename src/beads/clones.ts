// The clones of one tool on this desk. Each holds its own copy of the identity.
import { existsSync } from 'node:fs';
import { openRunStates } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { tryGit } from '../git/git.ts';
import { isWorktree } from '../git/worktree.ts';
import { refineryClone } from '../refinery/clone.ts';
import { metadataPath } from './history.ts';
import { readSettings, type ServerSettings, type ToldSettings } from './settings.ts';
import { type Metadata, parseMetadata, readMetadata } from './workspace.ts';

export interface Clone {
  kind: 'repository' | 'refinery' | 'worktree';
  path: string;
}

export async function clonesOf(context: Context, tool: Tool): Promise<Clone[]> {
  const catalog = await context.catalog();
  const runs = await catalog.read((tx) =>
    tx
      .selectFrom('runs')
      .select('worktree')
      .where('desk', '=', catalog.desk)
      .where('tool', '=', tool.name)
      // One that is being staged has yet to get its copy.
      .where('state', 'in', openRunStates)
      .where('state', '!=', 'staging')
      .orderBy('id')
      .execute(),
  );
  const own: Clone[] = [
    { kind: 'refinery', path: refineryClone(context.paths, tool) },
    ...runs.map(({ worktree }) => ({ kind: 'worktree', path: worktree }) as const),
  ];
  // lull puts no metadata file in its clones of a tool whose queue is not in Beads.
  const counts = ({ path }: Clone): boolean =>
    isWorktree(path) && (tool.tracker === 'beads' || existsSync(`${path}/${metadataPath}`));
  return [{ kind: 'repository', path: tool.path }, ...own.filter(counts)];
}

/** The metadata file as it was last committed. Pulling the commit that untracks it deletes it. */
async function lastCommitted(folder: string): Promise<Metadata | undefined> {
  const log = await tryGit(folder, ['log', '--max-count=1', '--format=%H', '--diff-filter=AM', '--', metadataPath]);
  if (log.stdout === '') return undefined;
  return parseMetadata((await tryGit(folder, ['show', `${log.stdout}:./${metadataPath}`])).stdout);
}

export interface Workspace {
  settings: ServerSettings;
  /** The repository's metadata file, or else the last that it had. */
  metadata: Metadata | undefined;
}

export async function readWorkspace(context: Context, tool: Tool, options: ToldSettings = {}): Promise<Workspace> {
  const metadata = readMetadata(tool.path);
  const lostMetadata = metadata ? undefined : await lastCommitted(tool.path);
  return { settings: readSettings(context, tool, { options, lostMetadata }), metadata: metadata ?? lostMetadata };
}
