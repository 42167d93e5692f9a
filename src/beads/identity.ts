// The identity rule: the server owns the identity, clones copy it, and only a truly empty database gets a new one.

import { refused } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import type { Server, ServerFacts } from './server.ts';
import { describeServer, type ServerSettings, writeBinding } from './settings.ts';
import { localIdOf, readMetadata, redirectProblem } from './workspace.ts';
import { wrongServer } from './wrong-server.ts';

/** Why there is no identity to copy, and the way to get one. */
export function missingIdentity(tool: Tool, settings: ServerSettings, facts: ServerFacts): string {
  const server = `The Beads database ${describeServer(settings)}`;
  if (facts.isEmpty) return `${server} is empty and has no identity. Run "lull beads provision ${tool.name}".`;
  if (!facts.tables.includes('issues')) return `${server} holds other tables than Beads's. Name another database.`;
  return (
    `${server} holds ${plural(facts.issues, 'issue')} but no identity, and lull mints one only for an empty database. ` +
    `Give it one on purpose: "lull beads migrate-identity ${tool.name} --id UUID".`
  );
}

/** The server's identity. Throws if it has none. */
export function serverIdentity(tool: Tool, settings: ServerSettings, facts: ServerFacts): string {
  if (facts.id === null) throw refused(missingIdentity(tool, settings, facts));
  return facts.id;
}

export function refuseIf(problem: string | undefined): void {
  if (problem) throw refused(problem);
}

export function localProblem(tool: Tool, folder: string, localId: string | null, serverId: string): string | undefined {
  if (localId === serverId) return undefined;
  const state = localId ? `has the Beads identity ${localId}` : 'has no Beads identity in .beads/metadata.json';
  return `${folder} ${state}, and the server has ${serverId}. See "lull beads repair-identity ${tool.name} --from-server".`;
}

/** The check before every read and write of issues. bd's own passes when either identity is missing. */
export async function verifiedIdentity(
  context: Context,
  tool: Tool,
  server: Server,
  facts: ServerFacts,
): Promise<string> {
  refuseIf(redirectProblem(tool.path));
  refuseIf(await wrongServer(context, tool, server, facts));
  const id = serverIdentity(tool, server.settings, facts);
  refuseIf(localProblem(tool, tool.path, localIdOf(readMetadata(tool.path)), id));
  return id;
}

/** Has every later process of this desk, service or command, use this server or say why not. */
export async function bindTool(
  context: Context,
  tool: Tool,
  settings: ServerSettings,
  facts: ServerFacts,
): Promise<void> {
  const { address, told } = settings;
  const id = serverIdentity(tool, settings, facts);
  await writeBinding(context, tool, { address, told, id, prefix: facts.prefix, issues: facts.issues });
}

/** Stores an identity unless the server has one. Of two that race, the primary key lets one win. */
export async function storeIdentity(server: Server, id: string, { onlyIfEmpty = false } = {}): Promise<void> {
  // In the same statement, as an issue may be filed after any look.
  const condition = onlyIfEmpty ? 'not exists (select 1 from issues)' : 'true';
  const blank = "from metadata where `key` = '_project_id' and value = ''";
  try {
    if ((await server.column(`select 1 ${blank}`)).length > 0) await server.query(`delete ${blank} and ${condition}`);
    await server.query(`insert into metadata (\`key\`, value) select '_project_id', ? from dual where ${condition}`, [
      id,
    ]);
  } catch (error) {
    if ((await server.facts()).id === null) throw error;
  }
}

/** Puts the identity in Dolt's history. Until then it is only in the working set, which a reset discards. */
export async function commitIdentity(server: Server, tables: readonly string[]): Promise<void> {
  for (const table of tables) await server.query('call dolt_add(?)', [table]);
  await server.query("call dolt_commit('-m', 'lull: set the project identity')").catch((error: Error) => {
    if (!/nothing to commit/i.test(error.message)) throw error;
  });
}
