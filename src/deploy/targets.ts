import { type Drift, driftOf, type Manifests } from './drift.ts';
import type { Swap } from './journal.ts';
import type { DeployedTarget } from './receipts.ts';

export function swapsOf(targets: readonly DeployedTarget[]): Swap[] {
  return targets.flatMap(({ path, saved }) => (saved ? [{ target: path, spare: saved }] : []));
}

/** How the saved trees differ from the before-pins, each under the name of its target. */
export function driftInSaved(targets: readonly DeployedTarget[], manifests: Manifests): Drift[] {
  return targets.flatMap(({ path, before, saved }) =>
    driftOf(saved ? [{ path: saved, links: [], sha256: before }] : [], manifests).map((drift) => ({
      ...drift,
      tree: path,
    })),
  );
}
