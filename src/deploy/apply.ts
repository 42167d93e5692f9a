import { dirname } from 'node:path';
import { codeOf, failed, type LullError, messageOf, refused } from '../base/errors.ts';
import { iso } from '../base/time.ts';
import type { Context } from '../context.ts';
import { type Canary, type CanaryOptions, type CanaryResult, runCanary } from './canary.ts';
import { copyTree } from './copy.ts';
import { type Drift, describeDrift, driftOf } from './drift.ts';
import { type Lock, type Swap, transact } from './journal.ts';
import { flushFileSystem } from './kernel.ts';
import { isLull, ownCanary } from './own-canary.ts';
import { manifestsOf, type Pin } from './pin.ts';
import type { DeployReceipt } from './receipts.ts';
import { sparePath, storeManifest } from './store.ts';
import { driftInSaved, swapsOf } from './targets.ts';

export function driftError(drift: readonly Drift[]): LullError {
  const advice = 'Look at the changes, then make a new pin with "lull deploy pin".';
  return refused(`Cannot deploy: files have changed since they were pinned.\n${describeDrift(drift)}\n${advice}`);
}

async function stageCopies({ paths }: Lock, pin: Pin, swaps: readonly Swap[]): Promise<void> {
  const { source } = pin;
  const manifests = manifestsOf(pin);
  for (const { target, spare } of swaps) {
    try {
      copyTree(source.path, manifests(source.sha256), spare);
    } catch (error) {
      const advice = ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '')
        ? 'Make room in'
        : 'Check that you can write to';
      throw failed(`Cannot stage the new ${target}: ${messageOf(error)}. ${advice} ${dirname(spare)}.`, error);
    }
    const [drift] = driftOf([{ path: spare, links: [], sha256: source.sha256 }], manifests);
    if (drift) throw driftError([{ ...drift, tree: source.path }]);
    await flushFileSystem(spare);
  }
  for (const sha256 of Object.keys(pin.trees)) await storeManifest(paths, sha256, manifests);
}

/** Deploys a pin that has just been found free of drift. */
export function applyPin(context: Context, lock: Lock, pin: Pin, options: CanaryOptions): Promise<DeployReceipt> {
  const { source } = pin;
  const manifests = manifestsOf(pin);
  const rootMode = manifests(source.sha256)[0]?.[2] ?? '';
  const targets = pin.targets.map(({ path, links, sha256: before }) => {
    const saved = before === source.sha256 ? null : sparePath(lock.paths, path, rootMode);
    return { path, links, sha256: source.sha256, before, saved };
  });
  const swaps = swapsOf(targets);
  // A candidate that lacks the launcher does not look like lull, and is the worst build of all.
  const canaries = new Set<Canary>([source, ...targets].some(({ path }) => isLull(path)) ? [ownCanary] : []);
  if (options.canary !== undefined) canaries.add(options.canary);

  const prove = async (id: number, signal: AbortSignal): Promise<DeployReceipt> => {
    const at = iso(Date.now());
    const lateEdits = driftInSaved(targets, manifests);
    if (lateEdits.length > 0) throw driftError(lateEdits);
    const canary: CanaryResult[] = [];
    for (const { path } of targets) {
      for (const each of canaries) canary.push(await runCanary(context.env, path, each, { ...options, signal }));
    }
    const drift = driftOf(targets, manifests);
    if (drift.length > 0) {
      const advice = 'Neither a canary nor any other program may write to a target while it is deployed.';
      throw failed(`The new files changed before they were verified.\n${describeDrift(drift)}\n${advice}`);
    }
    return {
      id,
      kind: 'deploy',
      result: 'deployed and verified',
      accepted: false,
      at,
      pin: pin.id,
      source,
      targets,
      canary,
    };
  };
  return transact(lock, { swaps, stage: { sha256: source.sha256, fill: () => stageCopies(lock, pin, swaps) }, prove });
}
