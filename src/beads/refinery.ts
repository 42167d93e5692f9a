// What the refinery asks of Beads.
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { metadataArrival, metadataPath } from './history.ts';

/** Text for the agent, if its branch brings the metadata file in by any route. */
export async function metadataObjection(folder: string, baseCommit: string, head: string): Promise<string | undefined> {
  const place = await metadataArrival(folder, baseCommit, head);
  if (!place) return undefined;
  return (
    `The branch brings ${metadataPath} into Git, in ${place}. That file holds one clone's Beads identity, and ` +
    'must be in no commit, so deleting it in a later one is not enough. Rewrite the branch without it: run ' +
    `"git merge ${baseCommit}", "git reset --soft ${baseCommit}" and "git reset -- '*${metadataPath}'", and commit.`
  );
}

/** Gives a clone of a Beads tool the server's identity, or throws. */
export async function bindWorkspace(context: Context, tool: Tool, folder: string): Promise<void> {
  if (tool.tracker === 'beads') await (await import('./claim.ts')).bindRefinery(context, tool, folder);
}
