// What a person should know about a pin before applying it.
import { plural } from '../base/text.ts';
import type { Context } from '../context.ts';
import { changesBetween, type Pinned } from './drift.ts';
import { manifestsOf, outwardLinks, type Pin } from './pin.ts';

export interface PinnedTarget extends Pinned {
  /** An earlier target with the same content, of which this one is an independent copy. */
  copyOf: string | null;
  /** The files, folders and links that applying the pin would touch. */
  added: number;
  changed: number;
  removed: number;
}

function linkWarnings(pin: Pin): string[] {
  const links = outwardLinks(pin);
  const [first] = links;
  if (!first) return [];
  return [
    `The candidate has ${plural(links.length, 'link')} out of its tree, such as ${first[0]} -> ${first[3]}. ` +
      "A link's text is pinned, but not what it leads to.",
  ];
}

export function reviewPin(_context: Context, pin: Pin): { targets: PinnedTarget[]; warnings: string[] } {
  const manifests = manifestsOf(pin);
  const targets = pin.targets.map((target, index) => {
    const { sha256 } = target;
    const counts = { added: 0, changed: 0, removed: 0 };
    for (const { change } of changesBetween(sha256 ? manifests(sha256) : [], manifests(pin.source.sha256))) {
      if (change !== 'relinked') counts[change]++;
    }
    const twin = pin.targets.slice(0, index).find((other) => sha256 && other.sha256 === sha256);
    return { ...target, copyOf: twin?.path ?? null, ...counts };
  });
  const absent = targets.filter(({ sha256 }) => !sha256).map(({ path }) => `${path} does not exist; apply creates it.`);
  return { targets, warnings: [...absent, ...linkWarnings(pin)] };
}
