// What install.sh does: it puts lull's tree, its command, completions and man page under a prefix.
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { badUsage, failed, refused } from '../base/errors.ts';
import { readJson, writeJson } from '../base/files.ts';
import { expandHome, type Paths } from '../base/paths.ts';
import type { Context } from '../context.ts';
import { type Progress, withLock } from '../deploy/journal.ts';
import type { Deployment } from '../deploy/outcome.ts';
import { isLull } from '../deploy/own-canary.ts';
import { isWithin, realPath } from '../deploy/places.ts';
import { pruneSaved } from '../deploy/prune.ts';
import { deployTree } from '../deploy/tree.ts';
import { commandFile } from './command.ts';
import { install, uninstall } from './install.ts';
import { type FileChange, type SyncOptions, syncFiles } from './managed-files.ts';
import { readInstallRecord } from './record.ts';
import { stageTree } from './stage.ts';

export interface PrefixOptions extends SyncOptions, Progress {
  prefix?: string;
}

export interface PrefixChange {
  prefix: string;
  dryRun: boolean;
  changes: FileChange[];
  /** The swap of the tree, if there was one. */
  deployment: Deployment | null;
}

/** The digests of the files under each prefix. The last prefix is the newest. */
type Prefixes = Record<string, Record<string, string>>;

function prefixesPath(paths: Paths): string {
  return join(paths.state, 'prefixes.json');
}

function locate({ paths }: Context, chosen: string | undefined): { prefix: string; tree: string; all: Prefixes } {
  if (chosen === '') throw badUsage('The prefix is empty. Give a folder, such as ~/.local.');
  const all = readJson<Prefixes>(prefixesPath(paths)) ?? {};
  // No shell expands the tilde of --prefix=~/x.
  const prefix = resolve(expandHome(chosen ?? Object.keys(all).at(-1) ?? '~/.local', paths.home));
  const tree = join(prefix, 'lib/lull');
  const isEmpty = !existsSync(tree) || readdirSync(tree).length === 0;
  if (!isEmpty && (existsSync(join(tree, 'src')) || !isLull(tree)))
    throw refused(`${tree} is not an installed copy of lull. Move it away, or choose another --prefix.`);
  return { prefix, tree, all };
}

async function placeTree(context: Context, target: string, { say }: Progress): Promise<Deployment | undefined> {
  const scratch = mkdtempSync(join(tmpdir(), 'lull-install-'));
  try {
    const source = join(scratch, 'lull');
    stageTree(source);
    return await deployTree(context, { source, target, say });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The units name the lull that writes them, so the installed copy has to. */
async function installUnits({ env }: Context, script: string, force = false): Promise<FileChange[]> {
  const args = [script, 'install', '--json', ...(force ? ['--force'] : [])];
  const result = await execa(process.execPath, args, { env, extendEnv: false, reject: false });
  if (result.failed) throw failed(`The files are in place, but "lull install" failed. ${result.stderr}`);
  return JSON.parse(result.stdout) as FileChange[];
}

/** Installs or upgrades. `shared` holds the text of each file under `share/`, by its path there. */
export async function installPrefix(
  context: Context,
  shared: Record<string, string>,
  options: PrefixOptions,
): Promise<PrefixChange> {
  const { paths } = context;
  const { dryRun = false, force } = options;
  const { prefix, tree, all } = locate(context, options.prefix);
  const script = join(tree, 'dist/lull.cjs');
  // Whatever would make the last step fail does so here, before anything has changed.
  const preview = await install(context, { dryRun: true, force, script });
  const share = prefix === join(paths.home, '.local') ? paths.dataHome : join(prefix, 'share');
  const files = Object.entries(shared).map(([path, text]) => ({ path: join(share, path), text }));

  const deployment = dryRun ? undefined : await placeTree(context, tree, options);
  const placed: FileChange = { path: tree, action: dryRun || deployment ? 'written' : 'unchanged' };
  const { [prefix]: known = {}, ...others } = all;
  const command = commandFile(join(prefix, 'bin'), [process.execPath, script]);
  const { changes, digests } = await syncFiles([command, ...files], known, options);
  if (!dryRun) await writeJson(prefixesPath(paths), { ...others, [prefix]: digests });
  const units = dryRun ? preview : await installUnits(context, script, force);
  return { prefix, dryRun, changes: [placed, ...changes, ...units], deployment: deployment ?? null };
}

/** Removes what `installPrefix` wrote, and keeps the user's data. */
export async function uninstallPrefix(context: Context, options: PrefixOptions): Promise<PrefixChange> {
  const { paths } = context;
  const { dryRun = false } = options;
  const { prefix, tree, all } = locate(context, options.prefix);
  const { [prefix]: known, ...others } = all;
  const realTree = realPath(tree);
  const script = readInstallRecord(paths)?.command[1];
  const runsAnother = script && existsSync(script) && !isWithin(script, realTree);
  const changes = runsAnother ? [] : await uninstall(context, { dryRun });
  changes.push(...(await syncFiles([], known ?? {}, { dryRun })).changes);
  if (existsSync(tree)) changes.push({ path: tree, action: 'removed' });
  if (!dryRun && (known || existsSync(tree))) {
    await writeJson(prefixesPath(paths), others);
    await withLock(paths, options, async (lock) => {
      pruneSaved(lock, 0, ({ path }) => path === realTree);
      // Last, as this may be the copy that is running.
      rmSync(realTree, { recursive: true, force: true });
    });
  }
  return { prefix, dryRun, changes, deployment: null };
}
