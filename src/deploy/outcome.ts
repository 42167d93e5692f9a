import type { Context } from '../context.ts';
import { findOldCode, type OldCode } from './old-code.ts';
import { overlap } from './places.ts';
import { pointersOf } from './pointers.ts';
import { type DeployReceipt, receiptPath } from './receipts.ts';

export type Deployment = DeployReceipt & {
  /** The path of the receipt's file. */
  receipt: string;
  /** An earlier run had done it, and this one changed nothing. */
  already: boolean;
  oldCode: OldCode[];
};

function isUsedByAgents(context: Context, { targets }: DeployReceipt): boolean {
  try {
    return pointersOf(context).some(({ path }) => targets.some((target) => overlap(path, target.path)));
  } catch {
    // With lull.ini unreadable, any agent may.
    return true;
  }
}

export function outcomeOf(context: Context, receipt: DeployReceipt, already: boolean): Deployment {
  return {
    receipt: receiptPath(context.paths, receipt.id),
    ...receipt,
    already,
    oldCode: findOldCode(receipt, isUsedByAgents(context, receipt) ? context.paths.home : undefined),
  };
}
