// Finds every place from which pi would load lull's extension. One installed copy is meant to serve them all.

import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { expandHome } from '../base/paths.ts';
import type { Role } from '../config/config.ts';
import { roleWords } from '../config/role-words.ts';
import { readEnvironmentFile, readUserFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { packageRoot } from '../self.ts';
import { reportTool } from './protocol.ts';

export const extensionPath: string = join(packageRoot, 'dist', 'pi-extension.js');

export interface ExtensionFinding {
  path: string;
  problem: string;
  remedy: string;
}

export interface ExtensionUse {
  /** The file, link or folder that pi is pointed at. */
  path: string;
  /** The file that pi loads from there, with links resolved; null if there is none. */
  file: string | null;
  /** What points there: a settings file, an extensions folder or `[role.NAME]`. */
  namedBy: string;
  /** The pi folder that it belongs to, if it is not a role's argument. */
  folder: string | null;
}

type Pointer = Omit<ExtensionUse, 'file'>;

const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();
const children = (folder: string): string[] =>
  isFolder(folder) ? readdirSync(folder).flatMap((name) => (name.startsWith('.') ? [] : join(folder, name))) : [];

/** Copies of other versions differ in their bytes, but all register the report tool. */
function extensionIn(path: string): string | undefined {
  const inside = ['index.ts', 'index.js', 'pi-extension.js', 'dist/pi-extension.js'].map((name) => join(path, name));
  return (isFolder(path) ? inside : [path]).find(
    (file) => /\.[jt]s$/.test(file) && !isFolder(file) && readText(file)?.includes(reportTool),
  );
}

function useOf(pointer: Pointer): ExtensionUse[] {
  const file = extensionIn(pointer.path);
  if (file) return [{ ...pointer, file: realpathSync(file) }];
  const isOurs = basename(pointer.path) === basename(extensionPath) ? pointer.path : basename(pointer.path);
  return !existsSync(pointer.path) && /\blull\b/.test(isOurs) ? [{ ...pointer, file: null }] : [];
}

function expand(path: string, base: string, home: string): string {
  return resolve(base, expandHome(path, home));
}

function settingsPointers(folder: string, home: string): Pointer[] {
  const namedBy = join(folder, 'settings.json');
  const settings = JSON.parse(readUserFile(namedBy)?.trim() || '{}') as Record<string, unknown>;
  return ['packages', 'extensions', 'skills', 'prompts', 'themes']
    .flatMap((key) => settings[key])
    .map((entry) => (entry as { source?: unknown } | null | undefined)?.source ?? entry)
    .filter((entry): entry is string => typeof entry === 'string' && !/^([!-]|\w+:)/.test(entry))
    .map((entry) => expand(entry.replace(/^\+/, ''), folder, home))
    .flatMap((path) => (isFolder(path) && !extensionIn(path) ? children(path) : path))
    .map((path) => ({ path, namedBy, folder }));
}

function rolePointers(role: Role, home: string): Pointer[] {
  return roleWords(role, home)
    .filter((_, index, words) => /^(-e|--extension)$/.test(words[index - 1] ?? ''))
    .map((word) => ({ path: expand(word, home, home), namedBy: `[role.${role.name}]`, folder: null }));
}

function survey(context: Context): { pointers: Pointer[]; uses: ExtensionUse[]; unread: ExtensionFinding[] } {
  const { home } = context.paths;
  const config = context.fileConfig();
  const unread: ExtensionFinding[] = [];
  const attempt = <T>(path: string, read: () => T[]): T[] => {
    try {
      return read();
    } catch (error) {
      const problem = `cannot be searched for copies of the pi extension: ${messageOf(error)}`;
      unread.push({ path, problem, remedy: 'Correct the file.' });
      return [];
    }
  };
  const roles = [...config.roles.values()].filter(({ adapter }) => adapter === 'pi');
  const named = roles.flatMap(({ environmentFile }) =>
    attempt(environmentFile ?? '', () => [readEnvironmentFile(environmentFile).PI_CODING_AGENT_DIR]),
  );
  const folders = new Set([
    ...[context.env.PI_CODING_AGENT_DIR, '.pi/agent', ...named].flatMap((each) =>
      each ? expand(each, home, home) : [],
    ),
    ...[...config.tools.values()].map(({ path }) => join(path, '.pi')),
  ]);
  const pointers = [...folders].flatMap((folder) => [
    ...attempt(join(folder, 'settings.json'), () => settingsPointers(folder, home)),
    ...['extensions', 'skills']
      .flatMap((name) => children(join(folder, name)))
      .map((path) => ({ path, namedBy: dirname(path), folder })),
  ]);
  const all = [...pointers, ...roles.flatMap((role) => attempt(context.paths.config, () => rolePointers(role, home)))];
  return { pointers: all, uses: all.flatMap((pointer) => attempt(pointer.path, () => useOf(pointer))), unread };
}

/** Every path that pi's settings, its folders and the roles' arguments point at, whatever is there. */
export function piPointers(context: Context): { path: string; namedBy: string }[] {
  return survey(context).pointers;
}

/** The copies of the extension that pi's settings, its extension folders and the roles' arguments point at. */
export function extensionUses(context: Context): ExtensionUse[] {
  return survey(context).uses;
}

export async function extensionFindings(context: Context): Promise<ExtensionFinding[]> {
  const { uses, unread } = survey(context);
  const installed = existsSync(extensionPath) ? realpathSync(extensionPath) : extensionPath;
  const problemOf = (use: ExtensionUse): string | undefined => {
    if (use.file === null) return "points at lull's pi extension, but nothing is there";
    const stat = lstatSync(use.path);
    const kind = stat.isSymbolicLink()
      ? `a link to ${use.file},`
      : stat.isDirectory()
        ? 'a folder with'
        : 'a file with';
    if (use.file !== installed) return `is ${kind} a second copy of the pi extension, which upgrades do not reach`;
    const first = uses.find(({ file, folder }) => file === installed && folder === use.folder);
    return first === use ? undefined : `loads the pi extension a second time, after ${first?.namedBy}`;
  };
  const copies = uses.flatMap((use) => {
    const problem = problemOf(use);
    const removal = use.namedBy === dirname(use.path) ? 'Remove it' : `Take it out of ${use.namedBy}`;
    const remedy = `${removal}. This alone loads the installed copy: pi install "$(lull pi path)"`;
    return problem ? [{ path: use.path, problem, remedy }] : [];
  });
  return [...copies, ...unread];
}
