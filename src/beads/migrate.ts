// Gives a populated database that has no identity the one that the operator names. The server's state says which steps
// are left, so a run that was cut short is simply made again.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { badUsage, refused } from '../base/errors.ts';
import { makePrivateDir, readJson, writeText } from '../base/files.ts';
import { oneLine } from '../base/text.ts';
import { iso, sleep } from '../base/time.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { toolNamed } from '../notes/file.ts';
import { readSessionFile } from '../session/file.ts';
import { readWorkspace } from './clones.ts';
import { auditTool } from './doctor.ts';
import { commitIdentity, missingIdentity, refuseIf, storeIdentity } from './identity.ts';
import { applyRepair, planRepair, type Repair } from './repair.ts';
import { type Server, type ServerFacts, withServer } from './server.ts';
import { describeServer, serverName, toolFolder } from './settings.ts';
import { changedTables, proveRestore, readDigests, takeSnapshot } from './snapshot.ts';
import { wrongServer } from './wrong-server.ts';

export interface Migration extends Omit<Repair, 'serverId'> {
  id: string;
  /** The server had this identity already, so only the clones were left. */
  resumed: boolean;
  /** What a preview found that would refuse `--apply`. */
  writers: string[];
  /** Null if the identity came there by other means. */
  snapshot: string | null;
  evidence: string | null;
}

/** How long the tables must stay as they are, and how long a client that is leaving gets to leave. */
const quietMs = 1000;

async function writersOf(context: Context, server: Server): Promise<string[]> {
  const others = `select concat('connection ', id, ' of ', user, '@', host, ' is open') from information_schema.processlist
    where db = database() and id <> connection_id()`;
  let open = await server.column<string>(others);
  if (open.length > 0) open = await sleep(quietMs).then(() => server.column<string>(others));
  return readSessionFile(context.paths) ? ['the factory is on ("lull stop --force" stops it)', ...open] : open;
}

function refuseWriters(writers: readonly string[]): void {
  if (writers.length === 0) return;
  throw refused(
    `Cannot migrate while anything may write: ${oneLine(writers.join('; '), 600)}. Stop each client of the ` +
      'database, and run this again. The database is unchanged.',
  );
}

function checkServer(tool: Tool, { settings }: Server, facts: ServerFacts, id: string): void {
  if (!facts.tables.includes('issues')) throw refused(missingIdentity(tool, settings, facts));
  if (facts.id === null || facts.id === id) return;
  throw refused(
    `The Beads database ${describeServer(settings)} has the identity ${facts.id} already, and lull never replaces ` +
      `one. To copy it to the clones, see "lull beads repair-identity ${tool.name} --from-server".`,
  );
}

function record(file: string, evidence: object): Promise<boolean> {
  return writeText(file, `${JSON.stringify({ ...readJson<object>(file), ...evidence }, null, 2)}\n`);
}

/** All that must be on disk and proved before the one write to the server. */
async function prepare(context: Context, tool: Tool, server: Server, snapshot: string, file: string): Promise<void> {
  const tables = await takeSnapshot(server, snapshot);
  const [version] = await server.column<string>('select version()');
  const facts = { address: serverName(server.settings.address), version, ...(await server.facts()), tables };
  const before = { at: iso(Date.now()), server: facts, clones: await auditTool(context, tool) };
  await record(file, { before, snapshot, restoredAt: undefined, after: undefined });
  await Promise.all([proveRestore(server, snapshot, tables), sleep(quietMs)]);
  await record(file, { restoredAt: iso(Date.now()) });
  const changed = changedTables(tables, await readDigests(server));
  refuseWriters([...changed.map((table) => `${table} changed just now`), ...(await writersOf(context, server))]);
}

/** A preview, unless `apply` is set. */
export async function migrateIdentity(
  context: Context,
  name: string,
  options: { id: string; apply?: boolean },
): Promise<Migration> {
  const { apply = false } = options;
  const id = options.id.trim().toLowerCase();
  if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id))
    throw badUsage(
      `"${oneLine(id)}" is not a UUID. Give --id the one that the clones hold, or a new one from uuidgen.`,
    );
  const tool = toolNamed(context, name);
  const workspace = await readWorkspace(context, tool);
  const folder = join(toolFolder(context, tool), `migration-${id}`);
  const [snapshot, evidence] = [join(folder, 'snapshot.sql'), join(folder, 'evidence.json')];

  return withServer(workspace.settings, async (server) => {
    const facts = await server.facts();
    refuseIf(await wrongServer(context, tool, server, facts));
    checkServer(tool, server, facts, id);
    const resumed = facts.id === id;
    const clones = await planRepair(context, tool, id);
    const writers = resumed ? [] : await writersOf(context, server);
    const files = resumed && !existsSync(evidence) ? { snapshot: null, evidence: null } : { snapshot, evidence };
    const head = { tool: name, server: serverName(server.settings.address), id, issues: facts.issues };
    const migration = { ...head, applied: apply, resumed, writers, clones, ...files };
    if (!apply) return migration;

    refuseWriters(writers);
    if (!resumed) {
      makePrivateDir(folder);
      await prepare(context, tool, server, snapshot, evidence);
      await storeIdentity(server, id);
    }
    const stored = await server.facts();
    checkServer(tool, server, stored, id);
    await commitIdentity(server, ['metadata']);
    await applyRepair(context, tool, workspace, stored, clones);
    if (files.evidence && !readJson<{ after?: object }>(evidence)?.after) {
      const after = { at: iso(Date.now()), tables: await readDigests(server), clones: await auditTool(context, tool) };
      await record(evidence, { after });
    }
    return migration;
  });
}
