// The system calls that Node lacks. Perl makes them: it is essential on Debian, and comes with git elsewhere.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, fsyncSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { failed, messageOf } from '../base/errors.ts';
import { exists } from './manifest.ts';

const generic = { renameat2: 276, syncfs: 267 };
const callNumbers: Record<string, typeof generic | undefined> = {
  x64: { renameat2: 316, syncfs: 306 },
  arm: { renameat2: 382, syncfs: 373 },
  arm64: generic,
  riscv64: generic,
  loong64: generic,
  ppc64: { renameat2: 357, syncfs: 348 },
  s390x: { renameat2: 347, syncfs: 338 },
};

function callNumber(name: keyof typeof generic): number {
  const numbers = callNumbers[process.arch];
  if (!numbers) throw failed(`lull cannot swap trees on ${process.arch}. Use ${Object.keys(callNumbers).join(', ')}.`);
  return numbers[name];
}

/** Evaluates `condition` with `descriptor` as stdin. Returns the system's reason if it is false. */
async function perl(condition: string, descriptor: number, ...args: string[]): Promise<string | undefined> {
  const child = spawn('perl', ['-e', `${condition} or do { print "$!"; exit 1 }`, '--', ...args], {
    env: { PATH: process.env.PATH },
    stdio: [descriptor, 'pipe', 'ignore'],
  });
  try {
    const [[exitCode], reason] = await Promise.all([once(child, 'exit'), child.stdout && text(child.stdout)]);
    return exitCode === 0 ? undefined : reason || 'perl was interrupted';
  } catch (error) {
    throw failed(`Deploying needs perl to swap trees in one step (${messageOf(error)}). Install perl.`, error);
  }
}

/** Takes the lock of an open file, which lasts until the file is closed. Returns whether it got it. */
export async function lockFile(descriptor: number, { wait }: { wait: boolean }): Promise<boolean> {
  const [exclusive, atOnce] = [2, 4];
  const reason = await perl(`flock(STDIN, ${wait ? exclusive : exclusive | atOnce})`, descriptor);
  if (reason && wait) throw failed(`Cannot lock out other deployments: ${reason}.`);
  return !reason;
}

/**
 * Makes two paths trade places in one step; either may be missing. The child holds `lock`, so that a swap which
 * outlives a killed lull ends before the next one looks.
 */
export async function swap(one: string, other: string, lock: number): Promise<void> {
  const [noReplace, exchange, workingFolder] = [1, 2, -100];
  const paths = exists(one) ? [one, other] : [other, one];
  const flag = paths.every(exists) ? exchange : noReplace;
  const call = `syscall(${callNumber('renameat2')}, ${workingFolder}, $ARGV[0], ${workingFolder}, $ARGV[1], ${flag})`;
  const reason = await perl(`${call} == 0`, lock, ...paths);
  if (!reason) return;
  throw failed(
    `Cannot swap ${one} in one step: ${reason}. A target must be in a folder that you can write to, on a file system ` +
      'that can exchange two names (ext4, XFS, Btrfs or tmpfs; not NFS), and must not be a mount point.',
  );
}

/** Makes changes to a folder's own list of names survive a power cut. */
export function flushFolder(folder: string): void {
  const descriptor = openSync(folder, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Flushes all of the file system that holds `path`: for a large tree, far quicker than file by file. */
export async function flushFileSystem(path: string): Promise<void> {
  const descriptor = openSync(path, 'r');
  const reason = await perl(`syscall(${callNumber('syncfs')}, 0) == 0`, descriptor).finally(() =>
    closeSync(descriptor),
  );
  if (reason) throw failed(`Cannot write ${path} to its disk: ${reason}. Check the disk.`);
}
