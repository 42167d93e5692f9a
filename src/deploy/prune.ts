import { renameSync } from 'node:fs';
import { removeTree } from './copy.ts';
import type { Lock } from './journal.ts';
import { digestOf, exists, scan } from './manifest.ts';
import { type DeployedTarget, readReceipts } from './receipts.ts';

export interface Pruned {
  removed: string[];
  /** Saved trees that someone has written to, which are never removed. */
  edited: string[];
}

/** Removes the saved trees that are `eligible`, but for the `keep` newest of each target. */
export function pruneSaved({ paths }: Lock, keep: number, eligible: (target: DeployedTarget) => boolean): Pruned {
  const pruned: Pruned = { removed: [], edited: [] };
  const counts = new Map<string, number>();
  // A rollback puts another tree at the same path, so only the newest receipt knows what is there.
  const seen = new Set<string>();
  for (const target of readReceipts(paths).flatMap(({ targets }) => targets)) {
    const { path, saved, before } = target;
    if (!saved || seen.has(saved)) continue;
    seen.add(saved);
    if (exists(saved)) {
      const count = (counts.get(path) ?? 0) + 1;
      counts.set(path, count);
      if (count <= keep || !eligible(target)) continue;
      const intact = digestOf(scan(saved)) === before;
      if (intact) renameSync(saved, `${saved}-discarded`);
      pruned[intact ? 'removed' : 'edited'].push(saved);
    }
    removeTree(`${saved}-discarded`);
  }
  return pruned;
}
