// All targets or none. The journal names the swaps before they are made; until the receipt exists, they are undone.
import { closeSync, lstatSync, openSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { exitCodes, failed, LullError, messageOf } from '../base/errors.ts';
import { makePrivateDir, readJson, writeJson } from '../base/files.ts';
import type { Paths } from '../base/paths.ts';
import { removeTree } from './copy.ts';
import { flushFolder, lockFile, swap } from './kernel.ts';
import { type Digest, digestOf, exists, scan } from './manifest.ts';
import { type DeployReceipt, nextReceiptId, receiptPath, writeReceipt } from './receipts.ts';
import { storePath } from './store.ts';

export interface Progress {
  /** Told of waits, warnings and the repair of a deployment that was cut short. */
  say?: (message: string) => void;
}

/** The right to change targets, which one process has at a time. */
export interface Lock {
  paths: Paths;
  descriptor: number;
}

export interface Swap {
  target: string;
  spare: string;
}

interface Journal {
  receipt: number;
  swaps: Swap[];
  /** What the spares were filled with. Absent in a rollback, whose spares are saved trees and must stay. */
  staged?: Digest;
  /** The identity of each spare, once all are ready. Unlike a step's number, it cannot lag behind the swap. */
  incoming?: (string | null)[];
  /** Whether each target held a tree then. */
  occupied?: boolean[];
}

interface Transaction {
  swaps: Swap[];
  stage?: { sha256: Digest; fill(): Promise<void> };
  /** Runs with every swap made. It throws to have them undone. */
  prove(id: number, signal: AbortSignal): Promise<DeployReceipt>;
}

interface Leftovers {
  /** Targets that had no tree to go back to. */
  stranded: string[];
  /** New trees that were edited, and so were set aside. */
  edited: string[];
}

export function journalPath(paths: Paths): string {
  return storePath(paths, 'journal.json');
}

function identityOf(path: string): string | null {
  const stat = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stat ? String(stat.ino) : null;
}

function flushSwaps(swaps: readonly Swap[]): void {
  const folders = new Set(swaps.flatMap(({ target, spare }) => [dirname(target), dirname(spare)]));
  for (const folder of folders) if (exists(folder)) flushFolder(folder);
}

/** Needs no room on any disk, and can itself be cut short and run again. Returns what is not as it was. */
async function undo({ swaps, staged, incoming, occupied }: Journal, lock: Lock): Promise<Leftovers> {
  const stranded: string[] = [];
  for (const [index, { target, spare }] of incoming ? swaps.entries() : []) {
    const [there, wanted] = [identityOf(spare), incoming?.[index]];
    const swapped = there === null ? wanted !== null && identityOf(target) === wanted : there !== wanted;
    if (!swapped) continue;
    // With its old tree removed by someone, the new one is all that the target has.
    if (there === null && occupied?.[index]) stranded.push(target);
    else await swap(target, spare, lock.descriptor);
  }
  flushSwaps(swaps);
  if (staged === undefined) return { stranded, edited: [] };
  const edited = swaps.flatMap(({ spare }) => {
    // Someone may have edited the new tree while it was in place.
    if (incoming && exists(spare) && digestOf(scan(spare)) !== staged) return [spare];
    // A tree that is half removed must not pass for an edited one.
    if (exists(spare)) renameSync(spare, `${spare}-discarded`);
    removeTree(`${spare}-discarded`);
    return [];
  });
  return { stranded, edited };
}

/** Closes the journal, if there is one. Returns what it undid, in words, and whether that left nothing over. */
async function settle(lock: Lock): Promise<{ outcome: string; clean: boolean } | undefined> {
  const file = journalPath(lock.paths);
  const journal = readJson<Journal>(file);
  if (!journal) return undefined;
  const left = exists(receiptPath(lock.paths, journal.receipt)) ? undefined : await undo(journal, lock);
  rmSync(file);
  if (!left) return undefined;
  const remarks = [
    ...left.stranded.map((path) => `${path} keeps the new files, as its saved tree was removed.`),
    ...left.edited.map((path) => `The new tree was edited while it was in place, so it is kept at ${path}.`),
  ];
  const restored = `Every ${left.stranded.length > 0 ? 'other ' : ''}target is as it was before.`;
  return { outcome: [...remarks, restored].join(' '), clean: remarks.length === 0 };
}

/** Runs `work` alone, after undoing whatever a killed deployment left. */
export async function withLock<T>(paths: Paths, { say }: Progress, work: (lock: Lock) => Promise<T>): Promise<T> {
  for (const name of ['trees', 'receipts']) makePrivateDir(storePath(paths, name));
  const lock = { paths, descriptor: openSync(storePath(paths, 'lock'), 'a', 0o600) };
  try {
    if (!(await lockFile(lock.descriptor, { wait: false }))) {
      say?.('Waiting for another deployment to end.');
      await lockFile(lock.descriptor, { wait: true });
    }
    const undone = await settle(lock);
    const news = `An earlier deployment was cut short, and has been undone. ${undone?.outcome}`;
    if (undone && !undone.clean) throw failed(`${news} Look at those files, then run this again.`);
    if (undone) say?.(news);
    return await work(lock);
  } finally {
    closeSync(lock.descriptor);
  }
}

async function record(paths: Paths, journal: Journal): Promise<void> {
  await writeJson(journalPath(paths), journal);
  flushFolder(storePath(paths));
}

async function undoAfter(error: unknown, lock: Lock): Promise<never> {
  const undone = await settle(lock).catch((second: unknown) => {
    const advice = 'Correct that, and run the command again: it first puts every target back.';
    throw failed(`${messageOf(error)}\nUndoing the change failed too: ${messageOf(second)}\n${advice}`, error);
  });
  const exitCode = error instanceof LullError ? error.exitCode : exitCodes.failed;
  throw new LullError(exitCode, [messageOf(error), undone?.outcome].filter(Boolean).join('\n'), error);
}

/** Makes every swap and writes the receipt, or else leaves every target as it was. */
export async function transact(lock: Lock, { swaps, stage, prove }: Transaction): Promise<DeployReceipt> {
  const { paths } = lock;
  const journal: Journal = { receipt: nextReceiptId(paths), swaps, staged: stage?.sha256 };
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
  const interruption = new AbortController();
  const interrupt = (name: string): void => interruption.abort(failed(`Interrupted by ${name}.`));
  try {
    if (stage) {
      await record(paths, journal);
      await stage.fill();
    }
    const incoming = swaps.map(({ spare }) => identityOf(spare));
    await record(paths, { ...journal, incoming, occupied: swaps.map(({ target }) => exists(target)) });
    for (const name of signals) process.on(name, interrupt);
    for (const { target, spare } of swaps) await swap(target, spare, lock.descriptor);
    flushSwaps(swaps);
    const receipt = await prove(journal.receipt, interruption.signal);
    interruption.signal.throwIfAborted();
    writeReceipt(paths, receipt);
    await settle(lock);
    return receipt;
  } catch (error) {
    return await undoAfter(interruption.signal.reason ?? error, lock);
  } finally {
    for (const name of signals) process.off(name, interrupt);
  }
}
