// The commands of `lull deploy`.
import { badUsage, failed, refused } from '../base/errors.ts';
import { requireText } from '../base/limits.ts';
import { iso } from '../base/time.ts';
import type { Context } from '../context.ts';
import { applyPin, driftError } from './apply.ts';
import type { CanaryOptions } from './canary.ts';
import { type Drift, describeDrift, driftOf, type Pinned } from './drift.ts';
import { journalPath, type Progress, transact, withLock } from './journal.ts';
import { deployLimits } from './limits.ts';
import { exists } from './manifest.ts';
import type { OldCode } from './old-code.ts';
import { type Deployment, outcomeOf } from './outcome.ts';
import { checkPlaces, manifestsOf, placeOf, takePin } from './pin.ts';
import { checkPinFile, readPin, writePin } from './pin-file.ts';
import { type Pruned, pruneSaved } from './prune.ts';
import { type DeployReceipt, readReceipt, readReceipts, receiptPath } from './receipts.ts';
import { type PinnedTarget, reviewPin } from './review.ts';
import { storedManifests } from './store.ts';
import { driftInSaved, swapsOf } from './targets.ts';

export interface PinResult {
  /** The path of the pin's file. */
  pin: string;
  source: Pinned;
  targets: PinnedTarget[];
  warnings: string[];
}

/** Records the candidate and each target as they are now, in the file `out`. */
export function pinDeployment(
  context: Context,
  options: { source: string; targets: readonly string[]; out: string } & Progress,
): Promise<PinResult> {
  // Half of a deployment must not be pinned as the state to go back to.
  return withLock(context.paths, options, async () => {
    const file = placeOf(options.out).path;
    checkPinFile(
      file,
      [options.source, ...options.targets].map((name) => placeOf(name).path),
    );
    const pin = takePin(context.paths, options.source, options.targets);
    await writePin(file, pin);
    return { pin: file, source: pin.source, ...reviewPin(context, pin) };
  });
}

/** The outcome of an earlier run of the same command, if its targets are still as it left them. */
function doneBefore(context: Context, isSame: (receipt: DeployReceipt) => boolean): Deployment | undefined {
  const receipt = readReceipts(context.paths).find(isSame);
  if (!receipt || driftOf(receipt.targets, storedManifests(context.paths)).length > 0) return undefined;
  return outcomeOf(context, receipt, true);
}

/** Swaps every target of a pin for the candidate, or none. */
export function applyDeployment(
  context: Context,
  file: string,
  options: CanaryOptions & Progress = {},
): Promise<Deployment> {
  return withLock(context.paths, options, async (lock) => {
    if (typeof options.canary === 'string') requireText('The canary', options.canary);
    if (options.canaryTimeoutMs === 0) throw badUsage('A canary cannot pass in no time. Give it a longer timeout.');
    const pin = readPin(file);
    checkPlaces(
      context.paths,
      pin.source.path,
      pin.targets.map(({ path }) => path),
    );
    const inSource = driftOf([pin.source], manifestsOf(pin));
    const drift = [...inSource, ...driftOf(pin.targets, manifestsOf(pin))];
    if (drift.length === 0) return outcomeOf(context, await applyPin(context, lock, pin, options), false);
    const done = inSource.length === 0 && doneBefore(context, (each) => each.kind === 'deploy' && each.pin === pin.id);
    if (!done) throw driftError(drift);
    if (options.canary !== undefined) options.say?.('The canary was not run, as this pin has been applied already.');
    return done;
  });
}

export interface Verification {
  receipt: string;
  /** Every target matches its pins. */
  verified: boolean;
  drift: Drift[];
  /** Every saved tree is there, and matches its before-pins. */
  restorable: boolean;
  oldCode: OldCode[];
}

/** Checks a receipt's targets and saved trees against their pins. It changes nothing. */
export function verifyDeployment(context: Context, name: string, { say }: Progress = {}): Verification {
  const receipt = readReceipt(context.paths, name);
  const manifests = storedManifests(context.paths);
  if (exists(journalPath(context.paths))) {
    say?.('A deployment is running or was cut short. If it was cut short, run its command again.');
  }
  const drift = driftOf(receipt.targets, manifests);
  const restorable = driftInSaved(receipt.targets, manifests).length === 0;
  const outcome = outcomeOf(context, receipt, true);
  return { receipt: outcome.receipt, verified: drift.length === 0, drift, restorable, oldCode: outcome.oldCode };
}

/** Swaps every target of a receipt for its saved tree, or none. */
export function rollbackDeployment(context: Context, name: string, options: Progress = {}): Promise<Deployment> {
  return withLock(context.paths, options, async (lock) => {
    const undone = readReceipt(context.paths, name);
    const manifests = storedManifests(context.paths);
    const refuseEdits = (drift: readonly Drift[]): void => {
      if (drift.length === 0) return;
      const advice = 'Undo the changes, or roll back the later deployments first.';
      throw refused(`Cannot roll back: these later changes would be lost.\n${describeDrift(drift)}\n${advice}`);
    };
    const edits = driftOf(undone.targets, manifests);
    const done =
      edits.length > 0 && doneBefore(context, (each) => each.kind === 'rollback' && each.undoes === undone.id);
    if (done) return done;
    refuseEdits(edits);

    const gone = undone.targets.find(({ saved, before }) => saved && before && !exists(saved));
    const advice = 'Deploy the old files again from their source.';
    if (gone) throw refused(`Cannot roll back: the saved tree ${gone.saved} was pruned or removed. ${advice}`);
    const damage = describeDrift(driftInSaved(undone.targets, manifests));
    if (damage) throw refused(`Cannot roll back: the saved trees of these targets have changed.\n${damage}\n${advice}`);

    const targets = undone.targets.map((target) => ({ ...target, sha256: target.before, before: target.sha256 }));
    const prove = async (id: number): Promise<DeployReceipt> => {
      const at = iso(Date.now());
      refuseEdits(driftInSaved(targets, manifests));
      const drift = describeDrift(driftOf(targets, manifests));
      if (drift) throw failed(`The restored files changed before they were verified.\n${drift}\n${advice}`);
      return {
        id,
        kind: 'rollback',
        result: 'rolled back and verified',
        accepted: false,
        at,
        undoes: undone.id,
        targets,
      };
    };
    return outcomeOf(context, await transact(lock, { swaps: swapsOf(targets), prove }), false);
  });
}

/** Oldest first. */
export function listDeployments({ paths }: Context): (DeployReceipt & { receipt: string })[] {
  return readReceipts(paths)
    .reverse()
    .map((receipt) => ({ receipt: receiptPath(paths, receipt.id), ...receipt }));
}

/** Removes each target's saved trees, but for the newest. Receipts stay. */
export function pruneDeployments(context: Context, options: { keep?: number } & Progress = {}): Promise<Pruned> {
  const { keep = deployLimits.savedTrees } = options;
  return withLock(context.paths, options, async (lock) => pruneSaved(lock, keep, () => true));
}
