// Copies the server's identity into each clone. Nothing here writes to the server.
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { toolNamed } from '../notes/file.ts';
import { type Clone, clonesOf, readWorkspace, type Workspace } from './clones.ts';
import { bindTool, refuseIf, serverIdentity } from './identity.ts';
import { makeDue } from './outbox.ts';
import { type ServerFacts, withServer } from './server.ts';
import { newMetadata, serverName } from './settings.ts';
import { hideMetadata } from './stamp.ts';
import { isTracked, localIdOf, readMetadata, redirectProblem, writeMetadata } from './workspace.ts';
import { wrongServer } from './wrong-server.ts';

export interface CloneRepair extends Clone {
  /** What it held before. */
  localId: string | null;
  action: 'keep' | 'rewrite' | 'create';
  tracked: boolean;
}

export interface Repair {
  tool: string;
  server: string;
  serverId: string;
  issues: number;
  applied: boolean;
  clones: CloneRepair[];
}

/** Throws for any clone that cannot be repaired, so that none is changed unless all can be. */
export async function planRepair(context: Context, tool: Tool, id: string): Promise<CloneRepair[]> {
  const plan = async (clone: Clone): Promise<CloneRepair> => {
    refuseIf(redirectProblem(clone.path));
    const metadata = readMetadata(clone.path);
    const localId = localIdOf(metadata);
    const action = localId === id ? 'keep' : metadata ? 'rewrite' : 'create';
    return { ...clone, localId, action, tracked: await isTracked(clone.path) };
  };
  return Promise.all((await clonesOf(context, tool)).map(plan));
}

export async function applyRepair(
  context: Context,
  tool: Tool,
  { settings, metadata }: Workspace,
  facts: ServerFacts,
  clones: readonly CloneRepair[],
): Promise<void> {
  const id = serverIdentity(tool, settings, facts);
  for (const { path, kind } of clones.filter(({ action }) => action !== 'keep')) {
    if (kind === 'worktree') await hideMetadata(path);
    const before = readMetadata(path) ?? { ...metadata, ...newMetadata(settings.address, id) };
    await writeMetadata(path, { ...before, project_id: id });
  }
  await bindTool(context, tool, settings, facts);
  await makeDue(await context.catalog(), tool.name);
}

/** A preview, unless `apply` is set. */
export async function repairIdentity(context: Context, name: string, { apply = false } = {}): Promise<Repair> {
  const tool = toolNamed(context, name);
  const workspace = await readWorkspace(context, tool);
  const { settings } = workspace;
  return withServer(settings, async (server) => {
    const facts = await server.facts();
    refuseIf(await wrongServer(context, tool, server, facts));
    const serverId = serverIdentity(tool, settings, facts);
    const clones = await planRepair(context, tool, serverId);
    if (apply) await applyRepair(context, tool, workspace, facts, clones);
    return { tool: name, server: serverName(settings.address), serverId, issues: facts.issues, applied: apply, clones };
  });
}
