// What a person should know about a pin before applying it.
import { basename } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Context } from '../context.ts';
import { extensionUses } from '../pi/copies.ts';
import { changesBetween, type Pinned } from './drift.ts';
import { isLull } from './own-canary.ts';
import { manifestsOf, outwardLinks, type Pin } from './pin.ts';
import { overlap, realPathIfAny } from './places.ts';
import { copyFinder, pointersOf } from './pointers.ts';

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

function copyWarnings(context: Context, { source, targets, trees }: Pin): string[] {
  const isMissed = ({ path }: { path: string }): boolean => !targets.some((target) => overlap(path, target.path));
  try {
    const missed = pointersOf(context).filter(isMissed);
    const names = [source, ...targets].flatMap(({ path, links }) => [path, ...links].map((each) => basename(each)));
    const finders = missed.length > 0 ? Object.values(trees).map((entries) => copyFinder(entries, names)) : [];
    // Any version of lull's extension is a copy, whatever its name and bytes.
    const ofLull = isLull(source.path)
      ? extensionUses(context).map(({ path, file }) => file && realPathIfAny(path))
      : [];
    const warnings = missed.flatMap(({ path, namedBy }) => {
      const copy = finders.map((find) => find(path)).find(Boolean) ?? ofLull.find((each) => each === path);
      const advice = 'Add the copy as a target, or point at a target.';
      return copy
        ? `${namedBy} points at ${copy}, a copy that is not among the targets and will not change. ${advice}`
        : [];
    });
    return [...new Set(warnings)];
  } catch (error) {
    return [`Cannot tell whether a role or pi points at another copy: ${messageOf(error)}`];
  }
}

export function reviewPin(context: Context, pin: Pin): { targets: PinnedTarget[]; warnings: string[] } {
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
  return { targets, warnings: [...absent, ...linkWarnings(pin), ...copyWarnings(context, pin)] };
}
