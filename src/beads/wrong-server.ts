// Whether the settings lead to the tool's own database. A stale port file or variable may lead to another project's.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { plural } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { tryGit } from '../git/git.ts';
import type { Server, ServerFacts } from './server.ts';
import { describeServer, portFile, type ServerSettings, serverName } from './settings.ts';
import { localIdOf, readMetadata } from './workspace.ts';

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
