import { badUsage } from './errors.ts';
import { formatCount } from './text.ts';

const KiB = 1024;
const MiB = 1024 * KiB;

/** docs/limits.md explains each. */
export const limits = {
  configBytes: MiB,
  titleBytes: 4 * KiB,
  /** A note's body, a goal, a report or a mail. */
  textBytes: MiB,
  /** The mail in one prompt; the rest goes with the next. */
  promptMailBytes: MiB,
  /** Output of a turn or gate that is kept on disk: its end. */
  logBytes: 16 * MiB,
  /** One line of an agent's stream. */
  lineBytes: 16 * MiB,
  /** Output of a gate, probe or purge that is kept in the catalog: its end. */
  tailBytes: 16 * KiB,
  seatsPerRole: 256,
  /** Items that status lists for one source. */
  listedItems: 100,
} as const;

/** Refuses text that is too large or that a catalog cannot hold. `what` reads as "The mail". */
export function checkText(what: string, text: string, maxBytes: number = limits.textBytes): string {
  if (Buffer.byteLength(text) > maxBytes) {
    throw badUsage(
      `${what} is over the limit of ${formatCount(maxBytes)} bytes. Put the long part in a file and name the file.`,
    );
  }
  if (text.includes('\0')) throw badUsage(`${what} holds a NUL byte, so it is not text. Send it as UTF-8.`);
  return text;
}

/** As `checkText`, and refuses blank text too. */
export function requireText(what: string, text: string, maxBytes?: number): string {
  if (text.trim() === '') throw badUsage(`${what} is empty. Give it some text.`);
  return checkText(what, text, maxBytes);
}
