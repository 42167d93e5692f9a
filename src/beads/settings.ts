// Which server a tool's bd talks to, and which setting says so. The order is bd's own.
import { join } from 'node:path';
import { badUsage, failed } from '../base/errors.ts';
import { readJson, writeJson } from '../base/files.ts';
import type { Environment } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import { readEnvironmentFile, readUserFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { metadataPath } from './history.ts';
import { beadsFile, type Metadata, readMetadata } from './workspace.ts';

const fields = ['host', 'port', 'user', 'database', 'tls'] as const;
type Field = (typeof fields)[number];
export type Address = Record<Field, string>;

/** The server that a tool was last bound to. It holds no password. */
interface Binding {
  address: Address;
  /** The parts that came from a shell or a command line, which the services do not have. */
  told: Field[];
  id: string;
  prefix: string | null;
  issues: number;
}

export interface ServerSettings {
  address: Address;
  /** The file or variable that chose each part. */
  sources: Address;
  told: Field[];
  password: string | undefined;
  binding: Binding | undefined;
}

interface Layer {
  source: string | ((field: Field) => string);
  values: Partial<Record<Field, unknown>>;
  told?: readonly Field[];
}

const variableOf = (field: Field): string => `BEADS_DOLT_SERVER_${field.toUpperCase()}`;

/** lull's own files for one Beads tool. */
export function toolFolder({ paths }: Context, tool: Tool): string {
  return join(paths.state, 'beads', tool.name);
}

const bindingPath = (context: Context, tool: Tool): string => join(toolFolder(context, tool), 'server.json');

export function writeBinding(context: Context, tool: Tool, binding: Binding): Promise<boolean> {
  return writeJson(bindingPath(context, tool), binding);
}

function variableLayer(variables: Environment, place: string): Layer {
  const values = Object.fromEntries(fields.map((field) => [field, variables[variableOf(field)]]));
  return { source: (field) => `${variableOf(field)} in ${place}`, values };
}

/** `dolt.port: N`, or `port: N` under `dolt:`. */
const yamlPort =
  /^(?:["']?dolt\.port["']?|dolt:[^\n]*\n(?:(?:[ \t#][^\n]*|\r)?\n)*?[ \t]+port)[ \t]*:[ \t]*["']?(\d+)/m;

function yamlLayer(file: string): Layer {
  return { source: file, values: { port: yamlPort.exec(readUserFile(file) ?? '')?.[1] } };
}

function metadataLayer(source: string, metadata: Metadata | undefined): Layer {
  const values = Object.fromEntries(fields.map((field) => [field, metadata?.[`dolt_server_${field}`]]));
  return { source, values: { ...values, database: metadata?.dolt_database } };
}

export function portFile(folder: string): string {
  return beadsFile(folder, 'dolt-server.port');
}

/** From the command line. */
export type ToldSettings = Partial<Omit<Address, 'tls'>>;

interface Overrides {
  options?: ToldSettings;
  /** Stands in for a metadata file that is gone. */
  lostMetadata?: Metadata | undefined;
}

export function readSettings(
  context: Context,
  tool: Tool,
  { options = {}, lostMetadata }: Overrides = {},
): ServerSettings {
  const { env, paths } = context;
  const binding = readJson<Binding>(bindingPath(context, tool));
  const recorded = `the binding in ${bindingPath(context, tool)}`;
  const dotEnv = beadsFile(tool.path, '.env');
  const fromTool = readEnvironmentFile(tool.beadsEnvironmentFile);
  const fromClone = readUserFile(dotEnv) === undefined ? {} : readEnvironmentFile(dotEnv);
  const metadata = readMetadata(tool.path);
  const wasTold = binding?.told ?? [];
  const layers: Layer[] = [
    { source: (field) => `--${field}`, values: options, told: fields },
    variableLayer(fromTool, tool.beadsEnvironmentFile ?? ''),
    { ...variableLayer(env, 'the environment'), told: fields },
    variableLayer(fromClone, dotEnv),
    { source: portFile(tool.path), values: { port: readUserFile(portFile(tool.path))?.trim() } },
    { source: recorded, values: Object.fromEntries(wasTold.map((field) => [field, binding?.address[field]])) },
    yamlLayer(beadsFile(tool.path, 'config.yaml')),
    yamlLayer(join(paths.configHome, 'bd/config.yaml')),
    yamlLayer(join(paths.home, '.beads/config.yaml')),
    metadataLayer(join(tool.path, metadataPath), metadata),
    { source: recorded, values: binding?.address ?? {} },
    metadataLayer(`${metadataPath} in Git's history`, lostMetadata),
    // With no metadata file bd falls back on "beads", which is some other project's database.
    { source: "the tool's name", values: { database: metadata ? undefined : tool.name } },
    { source: "bd's default", values: { host: '127.0.0.1', user: 'root', database: 'beads', tls: 'false' } },
  ];

  const [address, sources, told] = [{} as Address, {} as Address, new Set<Field>()];
  for (const field of fields) {
    const layer = layers.find(({ values }) => values[field]);
    if (!layer) {
      throw failed(
        `No setting names the port of the Beads server of ${tool.name}. Run "lull beads provision ${tool.name} --port N".`,
      );
    }
    address[field] = String(layer.values[field]);
    sources[field] = typeof layer.source === 'string' ? layer.source : layer.source(field);
    if (layer.told || (wasTold.includes(field) && address[field] === binding?.address[field])) told.add(field);
  }
  if (!/^[1-9]\d*$/.test(address.port) || Number(address.port) > 65535)
    throw badUsage(`${sources.port} gives "${oneLine(address.port, 20)}" as the Beads server's port. Correct it.`);
  address.tls = String(/^(1|true)$/i.test(address.tls));
  const password = [fromTool, env, fromClone].map((each) => each.BEADS_DOLT_PASSWORD).find(Boolean);
  return { address, sources, told: [...told], password, binding };
}

export function serverName({ host, port, database }: Address): string {
  return `${host}:${port}/${database}`;
}

/** The server, and the setting that chose it. */
export function describeServer({ address, sources }: ServerSettings): string {
  return `${serverName(address)} (port from ${sources.port})`;
}

/** The variables that pin a bd to this server, whatever its files say, and keep it from starting one. */
export function bdVariables({ address, password }: ServerSettings, folder: string): Record<string, string> {
  return {
    ...Object.fromEntries(fields.map((field) => [variableOf(field), address[field]])),
    ...(password && { BEADS_DOLT_PASSWORD: password }),
    BEADS_DIR: join(folder, '.beads'),
    BEADS_DOLT_AUTO_START: '0',
  };
}

/** A metadata file for a clone that has none. */
export function newMetadata({ host, user, database, tls }: Address, id: string): Metadata {
  return {
    database: 'dolt',
    backend: 'dolt',
    dolt_mode: 'server',
    ...(host !== '127.0.0.1' && { dolt_server_host: host }),
    ...(user !== 'root' && { dolt_server_user: user }),
    ...(tls === 'true' && { dolt_server_tls: true }),
    dolt_database: database,
    project_id: id,
  };
}
