// The identity rule: the server owns the identity, clones copy it, and only a truly empty database gets a new one.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { refused } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { tryGit } from '../git/git.ts';
import type { Server, ServerFacts } from './server.ts';
import { describeServer, portFile, type ServerSettings, serverName, writeBinding } from './settings.ts';
import { localIdOf, readMetadata, redirectProblem } from './workspace.ts';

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

/** The setting that leads away from the server that the tool is bound to, if any. */
function divertedBy({ address, sources, binding }: ServerSettings): string | undefined {
  const field = (['host', 'port', 'database'] as const).find(
    (each) => binding && binding.address[each] !== address[each],
  );
  return field && sources[field];
}

/** Says so if this process would talk to another server than the rest of the factory. */
function diversion(tool: Tool, settings: ServerSettings, facts: ServerFacts): string | undefined {
  const { address, binding } = settings;
  const source = divertedBy(settings);
  // bd gives a server that it restarts a new port, and every process reads that from the same file.
  if (!source || !binding || (source === portFile(tool.path) && facts.id === binding.id)) return undefined;
  const isSame = facts.id === binding.id;
  return (
    `${source} points at ${serverName(address)}, ${isSame ? '' : "which is not this project's database, "}` +
    `but ${tool.name} is bound to ${serverName(binding.address)}. Correct or remove that setting, or, if the ` +
    `database has moved, run "lull beads provision ${tool.name}${isSame ? '' : ' --rebind'}".`
  );
}

/** The fingerprints that `bd init` could have stored for this repository: of its path, or of its origin. */
async function repositoryIds(folder: string): Promise<string[]> {
  const origin = (await tryGit(folder, ['config', '--get', 'remote.origin.url'])).stdout;
  const [, host, path = ''] =
    /^(?:\w+:\/\/)?(?:[^@/]*@)?([^:/]+)(?::(?:22|80|443)\/|[:/])(.*?)(?:\.git)?\/*$/.exec(origin) ?? [];
  const names = [realpathSync(folder), resolve(folder, origin), `${host?.toLowerCase()}/${path}`];
  return names.map((name) => createHash('sha256').update(name).digest('hex').slice(0, 32));
}

/** Whether the database has any of the issues that the tool's notes are linked to. Undefined if there are no links. */
async function hasLinkedIssues(
  context: Context,
  tool: Tool,
  server: Server,
  facts: ServerFacts,
): Promise<boolean | undefined> {
  const catalog = await context.catalog();
  const links = await catalog.read((tx) =>
    tx
      .selectFrom('beads_links')
      .select('issue')
      .where('tool', '=', tool.name)
      .where('issue', 'is not', null)
      .$narrowType<{ issue: string }>()
      .limit(100)
      .execute(),
  );
  if (links.length === 0) return undefined;
  const ids = links.map(({ issue }) => issue);
  return facts.issues > 0 && (await server.among('select id from issues where id in (?)', ids)).length > 0;
}

/** Says so if the database looks like another project's, or like an empty stand-in for one that was lost. */
export async function strangerProblem(
  context: Context,
  tool: Tool,
  server: Server,
  facts: ServerFacts,
): Promise<string | undefined> {
  const { settings } = server;
  const { binding } = settings;
  if (facts.id === binding?.id) return undefined;
  const diverted = diversion(tool, settings, facts);
  if (diverted) return diverted;
  const localId = localIdOf(readMetadata(tool.path));
  const stranger = (why: string): string =>
    `The Beads database ${describeServer(settings)} does not look like the one of ${tool.name}: ${why}. Correct or ` +
    `remove that setting, or bring the right server back. If it is right, run "lull beads provision ${tool.name} --rebind".`;
  if (binding) {
    if (binding.issues > 0 && facts.issues === 0)
      return stranger(`it is empty, and had ${plural(binding.issues, 'issue')}`);
    if (facts.prefix && facts.prefix !== binding.prefix) return stranger(`its issues begin with ${facts.prefix}`);
    const isProved = await hasLinkedIssues(context, tool, server, facts);
    if (isProved === false) return stranger("it has none of the notes' issues");
    if (isProved || facts.id === null || facts.repositoryId === null) return undefined;
  }
  // Nobody chooses what a port file says: it is left over from whichever server last had that port.
  const isDoubtful = settings.sources.port === portFile(tool.path) && facts.id !== localId;
  if (!isDoubtful || (await repositoryIds(tool.path)).includes(facts.repositoryId ?? '')) return undefined;
  return stranger('neither its identity nor its repository is this one');
}

/** Says so if the settings lead to a database whose identity the tool must not take on. */
export async function wrongServer(
  context: Context,
  tool: Tool,
  server: Server,
  facts: ServerFacts,
): Promise<string | undefined> {
  return diversion(tool, server.settings, facts) ?? strangerProblem(context, tool, server, facts);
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
