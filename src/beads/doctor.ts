// The audit of every clone against its server. It writes to neither.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { toolNamed } from '../notes/file.ts';
import { type Clone, clonesOf, readWorkspace } from './clones.ts';
import { metadataPath } from './history.ts';
import { localProblem, missingIdentity } from './identity.ts';
import { withServer } from './server.ts';
import { serverName } from './settings.ts';
import { isIgnored, isTracked, localIdOf, readMetadata, redirectProblem } from './workspace.ts';
import { wrongServer } from './wrong-server.ts';

export type BeadsFinding =
  | 'mismatch'
  | 'missing-local-id'
  | 'missing-server-id'
  | 'tracked'
  | 'unignored'
  | 'unreachable'
  | 'wrong-server'
  | 'redirect'
  | 'unreadable';

/** For each finding: what is wrong, and what to do. */
type Details = Partial<Record<BeadsFinding, string | undefined>>;

interface ServerAudit {
  server: string | null;
  /** The file or variable that chose the port, and those of every part of the address. */
  source: string | null;
  sources: Record<string, string>;
  serverId: string | null;
  issues: number | null;
  details: Details;
}

export interface CloneAudit extends Clone, ServerAudit {
  tool: string;
  localId: string | null;
  tracked: boolean;
  ignored: boolean;
  findings: BeadsFinding[];
}

async function auditServer(context: Context, tool: Tool): Promise<ServerAudit> {
  const audit: ServerAudit = { server: null, source: null, sources: {}, serverId: null, issues: null, details: {} };
  try {
    const { settings } = await readWorkspace(context, tool);
    const { address, sources } = settings;
    Object.assign(audit, { server: serverName(address), source: sources.port, sources });
    await withServer(settings, async (server) => {
      const facts = await server.facts();
      Object.assign(audit, { serverId: facts.id, issues: facts.issues });
      const wrong = await wrongServer(context, tool, server, facts);
      audit.details = { 'wrong-server': wrong };
      if (facts.id === null) audit.details['missing-server-id'] = wrong ?? missingIdentity(tool, settings, facts);
    });
  } catch (error) {
    audit.details = { unreachable: messageOf(error) };
  }
  return audit;
}

async function auditClone(tool: Tool, { kind, path }: Clone, server: ServerAudit): Promise<CloneAudit> {
  const details: Details = { ...server.details };
  const seen = { localId: null as string | null, tracked: false, ignored: false };
  try {
    [seen.tracked, seen.ignored] = await Promise.all([isTracked(path), isIgnored(path)]);
    const guard = `"lull beads guard --install" in ${tool.path}`;
    if (seen.tracked) details.tracked = `Git tracks ${metadataPath}. Run ${guard}, and do as it says.`;
    if (!seen.ignored) details.unignored = `No rule keeps ${metadataPath} out of Git. Run ${guard}.`;
    details.redirect = redirectProblem(path);
    seen.localId = localIdOf(readMetadata(path));
    const problem = server.serverId ? localProblem(tool, path, seen.localId, server.serverId) : undefined;
    // Copying a stranger's identity is no remedy.
    const remedy = problem && (details['wrong-server'] ?? problem);
    if (seen.localId) details.mismatch = remedy;
    else details['missing-local-id'] = remedy ?? `There is no identity in ${join(path, metadataPath)}.`;
  } catch (error) {
    details.unreadable = messageOf(error);
  }
  const found = Object.entries(details).filter(([, detail]) => detail);
  const findings = found.map(([finding]) => finding as BeadsFinding).sort();
  return { tool: tool.name, kind, path, ...seen, ...server, findings, details: Object.fromEntries(found) };
}

export async function auditTool(context: Context, tool: Tool): Promise<CloneAudit[]> {
  const [clones, server] = await Promise.all([clonesOf(context, tool), auditServer(context, tool)]);
  return Promise.all(clones.map((clone) => auditClone(tool, clone, server)));
}

/** Audits one tool, or each that has `tracker = beads` or a .beads folder. */
export async function auditBeads(context: Context, name?: string): Promise<CloneAudit[]> {
  const tools = name === undefined ? [...context.config().tools.values()] : [toolNamed(context, name)];
  const inBeads = tools.filter(({ tracker, path }) => tracker === 'beads' || existsSync(join(path, '.beads')));
  return (await Promise.all(inBeads.map((tool) => auditTool(context, tool)))).flat();
}
