import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { refused } from '../base/errors.ts';
import type { Context } from '../context.ts';
import { applyPin } from './apply.ts';
import type { CanaryOptions } from './canary.ts';
import { describeDrift, driftOf } from './drift.ts';
import { type Progress, withLock } from './journal.ts';
import { deployLimits } from './limits.ts';
import { type Deployment, outcomeOf } from './outcome.ts';
import { placeOf, takePin } from './pin.ts';
import { pruneSaved } from './prune.ts';
import { readReceipts } from './receipts.ts';
import { storedManifests } from './store.ts';

export interface TreeOptions extends CanaryOptions, Progress {
  source: string;
  target: string;
}

/**
 * Pins and applies in one go, and creates a target that does not exist. Returns undefined if the target is the same as
 * the source already. As nobody looks at this pin, it refuses a target that was edited after its last deployment.
 */
export function deployTree(context: Context, options: TreeOptions): Promise<Deployment | undefined> {
  const { paths } = context;
  return withLock(paths, options, async (lock) => {
    const { path } = placeOf(options.target);
    mkdirSync(dirname(path), { recursive: true });
    const pin = takePin(paths, options.source, [options.target]);
    const found = pin.targets[0]?.sha256;
    if (found === pin.source.sha256) return undefined;

    const history = readReceipts(paths).flatMap(({ targets }) => targets.filter((each) => each.path === path));
    const [last] = history;
    if (found && last?.sha256 && found !== last.sha256) {
      const edits = describeDrift(driftOf([{ ...last, links: [] }], storedManifests(paths)));
      const advice = 'Undo the edits, or move the tree away, and run this again.';
      throw refused(`Cannot replace ${path}: it was edited after it was deployed.\n${edits}\n${advice}`);
    }
    const receipt = await applyPin(context, lock, pin, options);
    // A tree that lull did not put there may be the only copy of someone's work.
    const deployed = new Set(history.map(({ sha256 }) => sha256));
    pruneSaved(lock, deployLimits.savedTrees, (each) => each.path === path && deployed.has(each.before));
    return outcomeOf(context, receipt, false);
  });
}
