import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { badUsage, failed, LullError, messageOf } from '../base/errors.ts';
import { writeText } from '../base/files.ts';
import { deployLimits } from './limits.ts';
import { digestOf, exists } from './manifest.ts';
import type { Pin } from './pin.ts';
import { isWithin } from './places.ts';

const format = 'lull-pin-1';
const opening = `{"format":"${format}"`;

const path = z.string().check(z.refine((text) => resolve(text) === text));
const place = { path, links: z.array(path) };
const pinSchema = z.object({
  format: z.literal(format),
  id: z.string(),
  at: z.string(),
  source: z.object({ ...place, sha256: z.string() }),
  targets: z.array(z.object({ ...place, sha256: z.nullable(z.string()) })).check(z.minLength(1)),
  // The entries are checked by their digest, which saves a second copy of them.
  trees: z.record(z.string(), z.custom<Pin['trees'][string]>(Array.isArray)),
});

function isEmptyOrPin(file: string): boolean {
  if (!statSync(file).isFile()) return false;
  const [descriptor, start] = [openSync(file, 'r'), Buffer.alloc(opening.length)];
  const size = readSync(descriptor, start);
  closeSync(descriptor);
  return size === 0 || start.toString() === opening;
}

/** `file` and `trees` are real paths. */
export function checkPinFile(file: string, trees: readonly string[]): void {
  const around = trees.find((tree) => isWithin(file, tree));
  if (around) throw badUsage(`Writing the pin to ${file} would change ${around}. Give --out a path outside it.`);
  if (exists(file) && !isEmptyOrPin(file)) throw badUsage(`${file} exists and is not a pin. Give --out another path.`);
}

/** JSON with an entry on each line, so that grep and diff can read it. */
export async function writePin(file: string, { trees, ...head }: Pin): Promise<void> {
  const blocks = Object.entries(trees).map(
    ([sha256, entries]) => `"${sha256}":[\n${entries.map((entry) => JSON.stringify(entry)).join(',\n')}\n]`,
  );
  const text = `${JSON.stringify({ format, ...head }).slice(0, -1)},"trees":{\n${blocks.join(',\n')}}}\n`;
  if (Buffer.byteLength(text) > deployLimits.pinBytes) throw tooLarge(file);
  await writeText(file, text).catch((error: unknown) => {
    throw failed(`Cannot write the pin ${file}: ${messageOf(error)}. Give --out another path.`, error);
  });
}

function tooLarge(file: string): LullError {
  return badUsage(`The pin ${file} is over the limit of ${deployLimits.pinBytes / 2 ** 20} MiB. Pin smaller trees.`);
}

export function readPin(file: string): Pin {
  const unusable = (why: string): LullError =>
    badUsage(`Cannot use ${file}: ${why}. Make a pin with "lull deploy pin".`);
  let value: unknown;
  try {
    const stat = statSync(file);
    if (!stat.isFile()) throw unusable('it is not a file');
    if (stat.size > deployLimits.pinBytes) throw tooLarge(file);
    value = JSON.parse(readFileSync(file, 'utf8').replace(/^\ufeff/, ''));
  } catch (error) {
    if (error instanceof LullError) throw error;
    throw unusable(error instanceof SyntaxError ? 'it is not complete JSON in UTF-8' : messageOf(error));
  }
  const pin = pinSchema.safeParse(value).data;
  if (!pin) throw unusable('it is not a pin');
  const whole =
    [pin.source, ...pin.targets].every(({ sha256 }) => sha256 === null || Object.hasOwn(pin.trees, sha256)) &&
    Object.entries(pin.trees).every(([sha256, entries]) => digestOf(entries) === sha256);
  if (!whole) throw unusable('its list of files was edited');
  return pin;
}
