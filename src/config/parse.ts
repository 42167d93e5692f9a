import { hostname, userInfo } from 'node:os';
import { dirname, resolve } from 'node:path';
import type * as z from 'zod/mini';
import type { LullError } from '../base/errors.ts';
import { expandHome, type Paths } from '../base/paths.ts';
import { didYouMean, oneLine } from '../base/text.ts';
import {
  type Config,
  goalDefaults,
  type Probe,
  type Role,
  type ServiceName,
  serviceNames,
  type Tool,
} from './config.ts';
import { namedSections, namePattern, singleSections } from './schema.ts';
import { configError, readSections, type Section, titleOf } from './sections.ts';

const secondMs = 1000;
const minuteMs = 60 * secondMs;
const hourMs = 60 * minuteMs;

/** The sections of one file, with errors that name its lines. */
class Reader {
  readonly sections: Section[];
  readonly #paths: Paths;
  readonly #schemas = new Map<() => z.ZodMiniObject, z.ZodMiniObject>();

  constructor(text: string, paths: Paths) {
    this.#paths = paths;
    this.sections = readSections(text, paths.config);
  }

  error(section: Section, key: string | undefined, problem: string): LullError {
    const line = section.entries.get(key ?? '')?.line ?? section.line;
    return configError(this.#paths.config, line, `${titleOf(section)}${key ? ` ${key}` : ''}: ${problem}`);
  }

  values<T extends z.ZodMiniObject>(build: () => T, section: Section): z.output<T> {
    const schema = (this.#schemas.get(build) ?? build()) as T;
    this.#schemas.set(build, schema);
    const known = Object.keys(schema.shape);
    for (const key of section.entries.keys()) {
      if (!known.includes(key)) throw this.error(section, key, `unknown key. ${didYouMean(key, known)}`);
    }
    const result = schema.safeParse(Object.fromEntries([...section.entries].map(([key, { value }]) => [key, value])));
    if (result.success) return result.data;
    const key = String(result.error.issues[0]?.path[0]);
    const expected = result.error.issues[0]?.message;
    const found = section.entries.get(key)?.value;
    if (found !== undefined) throw this.error(section, key, `expected ${expected}, but found "${oneLine(found)}".`);
    const optOut = key === 'gate' || key === 'probe' ? ` Write "${key} = none" to go without.` : '';
    throw this.error(section, key, `this key is required. Add a line "${key} = …".${optOut}`);
  }

  single<K extends keyof typeof singleSections>(kind: K): Partial<z.output<ReturnType<(typeof singleSections)[K]>>> {
    const section = this.sections.find((each) => each.kind === kind && each.name === undefined);
    return section ? this.values(singleSections[kind] as () => ReturnType<(typeof singleSections)[K]>, section) : {};
  }

  named<T>(kind: string, read: (name: string, section: Section) => T): Map<string, T> {
    const sections = this.sections.filter((section) => section.kind === kind);
    return new Map(sections.map((section) => [section.name ?? '', read(section.name ?? '', section)]));
  }

  /** `~` and `$HOME` are the home folder; a relative path starts at the folder of lull.ini. */
  path<T extends string | undefined>(path: T): T {
    const { config, home } = this.#paths;
    return (path && resolve(dirname(config), expandHome(path, home))) as T;
  }
}

function checkTitle(reader: Reader, section: Section): void {
  const { kind, name } = section;
  if (Object.hasOwn(namedSections, kind)) {
    if (name !== undefined && namePattern.test(name)) return;
    const expected = `expected [${kind}.NAME], with a name of up to 64 letters, digits, "-", "_" or "."`;
    throw reader.error(section, undefined, `${expected}.`);
  }
  if (name === undefined ? Object.hasOwn(singleSections, kind) : titleOf(section) === '[desk.env]') return;
  const known = [
    ...[...Object.keys(singleSections), 'desk.env'].map((title) => `[${title}]`),
    ...Object.keys(namedSections).map((each) => `[${each}.${name ?? 'NAME'}]`),
  ];
  throw reader.error(section, undefined, `unknown section. ${didYouMean(titleOf(section), known)}`);
}

function unlessNone(value: string | undefined): string | undefined {
  return value?.toLowerCase() === 'none' ? undefined : value;
}

function readRole(reader: Reader, name: string, section: Section): Role {
  const values = reader.values(namedSections.role, section);
  const adapter = values.adapter ?? (values.command ? 'command' : 'claude');
  if (adapter === 'command' && !values.command) {
    throw reader.error(section, 'command', 'the command adapter needs the shell line that runs the agent. Add it.');
  }
  return {
    name,
    adapter,
    command: values.command,
    seats: values.seats ?? 1,
    environmentFile: reader.path(values.environment_file),
    model: values.model,
    args: values.args,
    allow: (values.allow?.split(',') ?? []).map((command) => command.trim()).filter(Boolean),
    instructions: reader.path(values.instructions),
    turnTimeoutMs: values.turn_timeout ?? hourMs,
    turnTokens: values.turn_tokens ?? 2_000_000,
    goalTurns: values.goal_turns ?? goalDefaults.goalTurns,
    maxWaitMs: values.max_wait ?? goalDefaults.maxWaitMs,
  };
}

function readTool(reader: Reader, name: string, section: Section, roles: string[]): Tool {
  const values = reader.values(namedSections.tool, section);
  if (values.role !== undefined && !roles.includes(values.role)) {
    throw reader.error(section, 'role', `there is no [role.${values.role}]. ${didYouMean(values.role, roles)}`);
  }
  return {
    name,
    path: reader.path(values.path),
    branch: values.branch,
    setup: unlessNone(values.setup),
    gate: unlessNone(values.gate),
    role: values.role ?? roles.find((role) => role === 'builder') ?? roles[0],
    tracker: values.tracker ?? 'local',
    gateTimeoutMs: values.gate_timeout ?? 30 * minuteMs,
    remote: /^[~$]/.test(values.remote ?? '') ? reader.path(values.remote) : unlessNone(values.remote),
    beadsEnvironmentFile: reader.path(values.beads_environment_file),
  };
}

function readProbe(reader: Reader, name: string, section: Section): Probe {
  const { command, url, query, timeout: timeoutMs = 10 * secondMs } = reader.values(namedSections.probe, section);
  if (command && !url && !query) return { name, timeoutMs, kind: 'command', command };
  if (!command && url && query) return { name, timeoutMs, kind: 'sql', url, query };
  throw reader.error(section, undefined, 'expected either command, or url and query.');
}

function readService(reader: Reader, name: string, section: Section, probes: string[]): { command: string } {
  if (!serviceNames.includes(name as ServiceName)) {
    throw reader.error(section, undefined, `unknown service. ${didYouMean(name, serviceNames)}`);
  }
  const { command, probe } = reader.values(namedSections.service, section);
  if (unlessNone(probe) !== undefined && !probes.includes(probe)) {
    throw reader.error(section, 'probe', `there is no [probe.${probe}]. ${didYouMean(probe, [...probes, 'none'])}`);
  }
  return { command };
}

function readDeskEnvironment(reader: Reader): Record<string, string> {
  const section = reader.sections.find((each) => titleOf(each) === '[desk.env]');
  if (!section) return {};
  const bad = [...section.entries.keys()].find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (bad) throw reader.error(section, bad, 'expected a variable name: letters, digits and "_", with no digit first.');
  return Object.fromEntries([...section.entries].map(([name, { value }]) => [name, value]));
}

/** Throws a usage error that names the file, the line, the key and what is expected. */
export function parseConfig(text: string, paths: Paths): Config {
  const reader = new Reader(text, paths);
  for (const section of reader.sections) checkTitle(reader, section);
  const idle = reader.single('idle');
  const stop = reader.single('stop');
  const mail = reader.single('mail');
  const catalog = reader.single('catalog');
  const desk = reader.single('desk');
  const roles = reader.named('role', (name, section) => readRole(reader, name, section));
  const probes = reader.named('probe', (name, section) => readProbe(reader, name, section));
  const services = reader.named('service', (name, section) => readService(reader, name, section, [...probes.keys()]));
  return {
    idle: { graceMs: idle.grace ?? 10 * minuteMs, pollMs: idle.poll ?? 30 * secondMs },
    stop: { timeoutMs: stop.timeout ?? 10 * secondMs, purge: unlessNone(stop.purge) },
    budget: { prompts: 500, tokens: 20_000_000, cost: 50, ...reader.single('budget') },
    mail: { retentionMs: mail.retention ?? 24 * hourMs, limit: mail.limit ?? 10_000 },
    catalog: { url: catalog.url, leaseMs: catalog.lease ?? minuteMs },
    desk: { name: desk.name ?? hostname(), actor: desk.actor ?? userInfo().username, env: readDeskEnvironment(reader) },
    roles,
    tools: reader.named('tool', (name, section) => readTool(reader, name, section, [...roles.keys()])),
    services: services as Config['services'],
    probes: [...probes.values()],
  };
}
