import { dirname, isAbsolute, join, resolve } from 'node:path';
import { badUsage, failed, messageOf } from '../base/errors.ts';
import type { Paths } from '../base/paths.ts';
import { formatCount } from '../base/text.ts';
import { iso } from '../base/time.ts';
import type { Manifests, Pinned } from './drift.ts';
import { deployLimits } from './limits.ts';
import { digestOf, type Entry, exists, holdsMoreThan, locate, scan } from './manifest.ts';
import { isWithin, overlap, realPath } from './places.ts';
import { storePath } from './store.ts';

export interface Pin {
  id: string;
  at: string;
  source: Pinned & { sha256: string };
  targets: Pinned[];
  /** The entries of each different tree, by its digest. */
  trees: Record<string, Entry[]>;
}

export function manifestsOf({ trees }: Pin): Manifests {
  return (sha256) => trees[sha256] ?? [];
}

type Place = Omit<Pinned, 'sha256'>;

export function placeOf(name: string): Place {
  if (name === '') throw badUsage('An empty text is no path. Name a file or a folder.');
  try {
    const [given, path] = [resolve(name), realPath(name)];
    // After a link, ".." means one thing to the kernel and another to `resolve`.
    return { path, links: given !== path && realPath(given) === path ? [given] : [] };
  } catch (error) {
    throw badUsage(`Cannot follow the path ${name}: ${messageOf(error)}. Correct it.`);
  }
}

/** Many names of one tree are one target. */
function distinctPlaces(names: readonly string[]): Place[] {
  const links = new Map<string, string[]>();
  for (const place of names.map(placeOf)) links.set(place.path, [...(links.get(place.path) ?? []), ...place.links]);
  return [...links].map(([path, each]) => ({ path, links: [...new Set(each)] }));
}

export function checkPlaces(paths: Paths, source: string, targets: readonly string[]): void {
  const trees = [source, ...targets];
  for (const [index, one] of trees.entries()) {
    const other = trees.slice(index + 1).find((each) => overlap(one, each));
    if (other === one) throw badUsage(`The candidate and a target are one tree, ${one}. Deploy from a separate copy.`);
    if (other) throw badUsage(`${one} and ${other} lie one inside the other. Name trees that are apart.`);
  }
  const store = realPath(storePath(paths));
  if (isWithin(store, source)) throw badUsage(`${source} holds lull's own state. Name a folder that does not.`);
  for (const target of targets) {
    const own = [store, realPath(paths.catalog), realPath(paths.config)].find((each) => overlap(each, target));
    if (own) throw badUsage(`Deploying to ${target} would change ${own}, which is lull's own. Name another target.`);
  }
}

function readEntries(root: string, room: number): Entry[] {
  if (holdsMoreThan(root, room)) {
    const limit = formatCount(deployLimits.entries);
    throw badUsage(`With ${root}, the pin is over the limit of ${limit} files and folders. Deploy smaller trees.`);
  }
  return Array.from(scan(root), (entry) => {
    const [path, kind, , reason] = entry;
    if (kind !== 'unpinnable') return entry;
    throw failed(`Cannot pin ${locate(root, path)}: ${reason}. Correct that, or move it out of the tree.`);
  });
}

/** Reads the candidate and each target as they are now. */
export function takePin(paths: Paths, sourceName: string, targetNames: readonly string[]): Pin {
  const [from, places] = [placeOf(sourceName), distinctPlaces(targetNames)];
  if (!exists(from.path)) throw badUsage(`The candidate ${sourceName} does not exist. Correct the path.`);
  if (places.length === 0) throw badUsage('There is no target. Name at least one.');
  const targetPaths = places.map(({ path }) => path);
  checkPlaces(paths, from.path, targetPaths);

  const trees: Pin['trees'] = {};
  const pinned = (place: Place): Pinned & { kind?: Entry[1] } => {
    const held = Object.values(trees).reduce((count, entries) => count + entries.length, 0);
    const entries = readEntries(place.path, deployLimits.entries - held);
    const sha256 = digestOf(entries);
    if (sha256) trees[sha256] ??= entries;
    return { ...place, sha256, kind: entries[0]?.[1] };
  };
  const { kind: sourceKind, sha256, ...source } = pinned(from);
  if (!sha256) throw failed(`The candidate ${sourceName} vanished while it was read. Pin it again.`);
  const targets = places.map(pinned).map(({ kind, ...target }) => {
    if (kind && kind !== sourceKind) {
      throw badUsage(
        `${source.path} is a ${sourceKind}, but ${target.path} is a ${kind}. Name the ${sourceKind} to replace.`,
      );
    }
    const parent = dirname(target.path);
    if (!exists(parent)) throw badUsage(`The folder ${parent} does not exist. Create it, or correct the target.`);
    return target;
  });
  return { id: crypto.randomUUID(), at: iso(Date.now()), source: { ...source, sha256 }, targets, trees };
}

/** The candidate's links that leave it: what they lead to is not pinned, and may differ once the tree has moved. */
export function outwardLinks(pin: Pin): Entry[] {
  return manifestsOf(pin)(pin.source.sha256).filter(
    ([path, kind, , text]) => kind === 'link' && (isAbsolute(text) || /^\.\.(\/|$)/.test(join(dirname(path), text))),
  );
}
