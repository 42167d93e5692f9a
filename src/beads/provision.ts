import { badUsage } from '../base/errors.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { commonDir } from '../git/git.ts';
import { toolNamed } from '../notes/file.ts';
import { runBd } from './bd.ts';
import { readWorkspace } from './clones.ts';
import { bindTool, commitIdentity, refuseIf, serverIdentity, storeIdentity } from './identity.ts';
import { makeDue } from './outbox.ts';
import { type Server, type ServerFacts, withServer } from './server.ts';
import { newMetadata, serverName, type ToldSettings, toolFolder } from './settings.ts';
import { bindClone } from './stamp.ts';
import { redirectProblem, writeMetadata } from './workspace.ts';
import { strangerProblem } from './wrong-server.ts';

export interface ProvisionOptions extends ToldSettings {
  /** What the ids of a new database's issues begin with. */
  prefix?: string;
  /** Accepts a database that does not look like the one that the tool had. */
  rebind?: boolean;
}

export interface Provisioned {
  tool: string;
  path: string;
  server: string;
  id: string;
  issues: number;
  /** The database was empty, and this call gave it its identity. */
  minted: boolean;
}

/** Not `bd init`, which would overwrite an identity that another has just stored. Any bd that writes makes the tables. */
async function makeTables(context: Context, tool: Tool, server: Server, prefix: string): Promise<void> {
  const folder = toolFolder(context, tool);
  await writeMetadata(folder, newMetadata(server.settings.address, ''));
  await runBd(context, server.settings, folder, ['config', 'set', 'lull.provisioned', 'true']);
  await server.query("insert ignore into config (`key`, value) values ('issue_prefix', ?)", [prefix]);
}

async function mint(context: Context, tool: Tool, server: Server, facts: ServerFacts, prefix: string): Promise<string> {
  if (facts.prefix === null) await makeTables(context, tool, server, prefix);
  const id = crypto.randomUUID();
  await storeIdentity(server, id, { onlyIfEmpty: true });
  await commitIdentity(server, ['config', 'metadata']);
  return id;
}

/** Binds a tool's repository to its database, whose identity it copies. Only an empty database gets a new one. */
export async function provisionBeads(
  context: Context,
  name: string,
  options: ProvisionOptions = {},
): Promise<Provisioned> {
  const tool = toolNamed(context, name);
  const { rebind, prefix = name.replace(/\./g, '_').replace(/^\d/, 'bd_$&').replace(/-+$/, ''), ...told } = options;
  if (!/^[A-Za-z_](?:[\w-]*\w)?$/.test(prefix))
    throw badUsage('An issue prefix is letters, digits, "_" and "-", and begins with a letter. Correct --prefix.');
  await commonDir(tool.path);
  refuseIf(redirectProblem(tool.path));
  const { settings } = await readWorkspace(context, tool, told);
  return withServer(settings, async (server) => {
    const before = await server.facts();
    if (!rebind) refuseIf(await strangerProblem(context, tool, server, before));
    const offered = before.id === null && before.isEmpty && (await mint(context, tool, server, before, prefix));
    const facts = offered ? await server.facts() : before;
    const id = serverIdentity(tool, settings, facts);
    await bindClone(tool.path, settings.address, id);
    await bindTool(context, tool, settings, facts);
    await makeDue(await context.catalog(), tool.name);
    const { issues } = facts;
    return { tool: name, path: tool.path, server: serverName(settings.address), id, issues, minted: id === offered };
  });
}
