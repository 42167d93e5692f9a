import { formatCount } from '../base/text.ts';
import { deployLimits } from './limits.ts';
import { type Digest, digestOf, type Entry, scan } from './manifest.ts';
import { realPathIfAny } from './places.ts';

/** A tree's real path, the links by which it was named, and what it should hold. */
export interface Pinned {
  path: string;
  links: string[];
  sha256: Digest;
}

export interface Change {
  /** Relative to the tree, but for a link to the tree. */
  path: string;
  change: 'added' | 'removed' | 'changed' | 'relinked';
  detail?: string;
}

export interface Drift {
  tree: string;
  changes: Change[];
}

/** Finds the entries that a digest stands for. */
export type Manifests = (sha256: string) => readonly Entry[];

function detailOf([, oldKind, oldMode]: Entry, [, kind, mode, content]: Entry): string | undefined {
  if (kind === 'unpinnable') return content;
  if (kind !== oldKind) return `${oldKind} to ${kind}`;
  return mode === oldMode ? undefined : `mode ${oldMode} to ${mode}`;
}

export function changesBetween(pinned: readonly Entry[], found: Iterable<Entry>): Change[] {
  const unseen = new Map(pinned.map((entry) => [entry[0], entry]));
  const changes: Change[] = [];
  for (const entry of found) {
    const [path] = entry;
    const old = unseen.get(path);
    unseen.delete(path);
    if (!old) changes.push({ path, change: 'added' });
    else if (old.some((field, index) => field !== entry[index])) {
      changes.push({ path, change: 'changed', detail: detailOf(old, entry) });
    }
  }
  for (const path of unseen.keys()) changes.push({ path, change: 'removed' });
  return changes;
}

function changesIn({ path, links, sha256 }: Pinned, manifests: Manifests): Change[] {
  const relinked = [path, ...links].flatMap((link): Change[] => {
    const now = realPathIfAny(link);
    return now === path ? [] : [{ path: link, change: 'relinked', detail: `now leads to ${now ?? 'nothing'}` }];
  });
  if (relinked.length > 0 || digestOf(scan(path)) === sha256) return relinked;
  const changes = changesBetween(sha256 === null ? [] : manifests(sha256), scan(path));
  return changes.length > 0 ? changes : [{ path: '.', change: 'changed', detail: 'while it was being read' }];
}

/** How each of these trees differs from its pins; empty if none does. */
export function driftOf(trees: readonly Pinned[], manifests: Manifests): Drift[] {
  return trees
    .map((tree) => ({ tree: tree.path, changes: changesIn(tree, manifests) }))
    .filter(({ changes }) => changes.length > 0);
}

export function describeDrift(drift: readonly Drift[]): string {
  return drift
    .flatMap(({ tree, changes }) => {
      const named = changes
        .slice(0, deployLimits.namedFiles)
        .map(({ path, change, detail }) => `    ${change.padEnd(8)} ${path}${detail ? ` (${detail})` : ''}`);
      const more = changes.length - named.length;
      return [`  ${tree}`, ...named, ...(more > 0 ? [`    and ${formatCount(more)} more`] : [])];
    })
    .join('\n');
}
