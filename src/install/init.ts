import { existsSync, realpathSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { badUsage } from '../base/errors.ts';
import { writeText } from '../base/files.ts';
import { adapterNames, type Config } from '../config/config.ts';
import { readUserFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { findProgram } from '../desk/programs.ts';
import { tryGit } from '../git/git.ts';
import { selfCommand } from '../self.ts';
import { sessionEnvironment } from '../session/environment.ts';
import { likelyGate } from './gate.ts';
import { install } from './install.ts';
import { readInstallRecord } from './record.ts';

export interface InitOptions {
  /** In the repository to register. Default: the working folder. */
  folder?: string;
  gate?: string;
  dryRun?: boolean;
}

export interface Initialised {
  path: string;
  /** The text that was added to lull.ini; empty if there was nothing to add. */
  added: string;
  /** Null outside a repository. With no gate found, its section is written as comments. */
  tool: { name: string; path: string; gate: string | null } | null;
  agents: string[];
  /** The units are there, and run this lull. */
  installed: boolean;
}

const opening = `; lull's configuration. Edits take effect at the next "lull start". A comment needs a line of its own.

[idle]
; how long nothing must happen before the factory stops itself
grace = 10min
`;

function commentedOut(section: string): string {
  return section.replace(/^(?!;|$)/gm, '; ');
}

function roleSection([agent, ...others]: string[]): string {
  const choice = agent
    ? `claude, codex, pi or command${others.length > 0 ? `; also installed: ${others.join(', ')}` : ''}`
    : 'no agent CLI was found: install claude, codex or pi, and uncomment this section';
  const section = `[role.builder]\n; ${choice}\nadapter = ${agent ?? 'claude'}\n; agents that work at once\nseats = 1\n`;
  return agent ? section : commentedOut(section);
}

async function findRepository(folder: string | undefined): Promise<string | undefined> {
  const { ok, stdout, stderr } = await tryGit(resolve(folder ?? '.'), ['rev-parse', '--show-toplevel']);
  if (ok) return stdout;
  if (folder === undefined && stderr.includes('not a git repository')) return undefined;
  throw badUsage(`Cannot register ${resolve(folder ?? '.')}: ${stderr}. Name a folder in a git work tree.`);
}

/** The branch that the remote calls its default, or else main or master, or else the one that is checked out. */
async function findBranch(path: string): Promise<string | undefined> {
  const read = async (...args: string[]): Promise<string> => (await tryGit(path, args)).stdout;
  const [remote, current, local] = await Promise.all([
    read('symbolic-ref', '--short', 'refs/remotes/origin/HEAD'),
    read('branch', '--show-current'),
    read('for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads'),
  ]);
  const usual = [remote.replace(/^origin\//, ''), 'main', 'master'];
  return usual.find((name) => name && local.split('\n').includes(name)) ?? (current || undefined);
}

function freeToolName(path: string, config: Config): string {
  const stem =
    basename(path)
      .replace(/[^A-Za-z0-9_]+/g, '-')
      .slice(0, 40)
      .replace(/^[-_]+|-+$/g, '') || 'tool';
  const taken = [...config.tools.keys()].map((name) => name.toLowerCase());
  let name = stem;
  for (let number = 2; taken.includes(name.toLowerCase()); number++) name = `${stem}-${number}`;
  return name;
}

async function toolSection(name: string, path: string, home: string, gate?: string, setup?: string): Promise<string> {
  if (/\s[;#]|\p{Cc}/u.test(path))
    throw badUsage(
      `Cannot register ${path}: lull.ini cannot hold " #", " ;" or a control character in a path. Rename it.`,
    );
  const branch = await findBranch(path);
  const short = path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
  const section = [
    `[tool.${name}]`,
    `path = ${/\s$/.test(short) ? JSON.stringify(short) : short}`,
    ...(branch ? ['; where finished work lands; nothing is pushed', `branch = ${branch}`] : []),
    ...(setup ? ['; prepares each worktree', `setup = ${setup}`] : []),
    '; must pass on the merged result before anything lands',
    `gate = ${gate ?? 'your test command, or none'}`,
    '',
  ].join('\n');
  return gate ? section : commentedOut(section);
}

/** Writes a first lull.ini, or adds a repository to the one that is there. It changes no line that exists. */
export async function init(context: Context, options: InitOptions = {}): Promise<Initialised> {
  const { paths } = context;
  if (options.gate !== undefined && /[\r\n]|^\s*$/.test(options.gate))
    throw badUsage('The gate must be one shell line. Join commands with &&, or write "none".');
  const before = readUserFile(paths.config) ?? '';
  const config = context.parse(before);
  const { PATH } = sessionEnvironment(context);
  const agents = adapterNames.filter((name) => name !== 'command' && findProgram(name, PATH));
  const sections = [...(before.trim() ? [] : [opening]), ...(config.roles.size > 0 ? [] : [roleSection(agents)])];

  const path = await findRepository(options.folder);
  const known = [...config.tools.values()].find((each) => existsSync(each.path) && realpathSync(each.path) === path);
  let tool: Initialised['tool'] = known ? { name: known.name, path: known.path, gate: known.gate ?? 'none' } : null;
  if (known && options.gate !== undefined && options.gate !== tool?.gate)
    throw badUsage(`[tool.${known.name}] has a gate already. Change it in ${paths.config}.`);
  if (path && !known) {
    const likely = likelyGate(path);
    const gate = options.gate ?? likely?.gate;
    tool = { name: freeToolName(path, config), path, gate: gate ?? null };
    sections.push(await toolSection(tool.name, path, paths.home, gate, likely?.setup));
  }

  const lines = before.replaceAll('\r\n', '\n');
  const added = sections.filter((section) => !lines.includes(section)).join('\n');
  if (added) {
    const rest = before ? `${before.endsWith('\n') ? '' : '\n'}\n${added}` : added;
    const text = before + (lines === before ? rest : rest.replaceAll('\n', '\r\n'));
    context.parse(text);
    if (!options.dryRun) await writeText(paths.config, text);
  }
  const installed = readInstallRecord(paths)?.command[1] === selfCommand[1];
  // For the new role's menu entry.
  if (added && installed && !options.dryRun) await install(context);
  return { path: paths.config, added, tool, agents, installed };
}
