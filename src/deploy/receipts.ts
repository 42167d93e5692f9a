import { linkSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { badUsage, failed, messageOf } from '../base/errors.ts';
import { readJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import type { CanaryResult } from './canary.ts';
import type { Pinned } from './drift.ts';
import { flushFolder } from './kernel.ts';
import { type Digest, exists } from './manifest.ts';
import { storePath } from './store.ts';

/** A target as a deployment left it. */
export interface DeployedTarget extends Pinned {
  before: Digest;
  /** Where the tree from before went; null if the target needed no change. */
  saved: string | null;
}

export type DeployReceipt = {
  id: number;
  at: string;
  targets: DeployedTarget[];
  /** lull records checks only: whether the change is good is for a person to say. */
  accepted: false;
} & (
  | { kind: 'deploy'; result: 'deployed and verified'; source: Pinned; pin: string; canary: CanaryResult[] }
  | { kind: 'rollback'; result: 'rolled back and verified'; undoes: number }
);

export function receiptPath(paths: Paths, id: number): string {
  return storePath(paths, 'receipts', `deploy-${id}.json`);
}

function idOf(name: string): number {
  return Number(/^(?:deploy-)?(\d+)(?:\.json)?$/.exec(name)?.[1]);
}

/** Newest first. */
function receiptIds(paths: Paths): number[] {
  const folder = storePath(paths, 'receipts');
  return (exists(folder) ? readdirSync(folder) : [])
    .map(idOf)
    .filter(Boolean)
    .sort((one, other) => other - one);
}

export function nextReceiptId(paths: Paths): number {
  return (receiptIds(paths)[0] ?? 0) + 1;
}

/** The receipt that a path or a number names. */
export function readReceipt(paths: Paths, name: string): DeployReceipt {
  const id = idOf(basename(name));
  const file = name.includes('/') || !id ? name : receiptPath(paths, id);
  let receipt: DeployReceipt | undefined;
  try {
    receipt = readJson<DeployReceipt>(file);
  } catch (error) {
    throw badUsage(`Cannot read the receipt ${file}: ${messageOf(error)}. "lull deploy list" shows the receipts.`);
  }
  if (receipt?.result?.endsWith?.(' and verified') && Array.isArray(receipt.targets)) return receipt;
  throw badUsage(`${name} is not a receipt of a deployment. "lull deploy list" shows the receipts.`);
}

/** Newest first. */
export function readReceipts(paths: Paths): DeployReceipt[] {
  return receiptIds(paths).map((id) => readReceipt(paths, receiptPath(paths, id)));
}

/** The receipt appears whole or not at all, and never in place of another. */
export function writeReceipt(paths: Paths, receipt: DeployReceipt): void {
  const [draft, file] = [storePath(paths, 'draft'), receiptPath(paths, receipt.id)];
  try {
    // A draft that a kill left may be a second name of an earlier receipt.
    rmSync(draft, { force: true });
    writeFileSync(draft, `${JSON.stringify(receipt, null, 2)}\n`, { mode: 0o400, flush: true });
    linkSync(draft, file);
    flushFolder(dirname(file));
  } catch (error) {
    throw failed(`Cannot write the receipt ${file}: ${messageOf(error)}. Make room or correct that.`, error);
  } finally {
    rmSync(draft, { force: true });
  }
}
