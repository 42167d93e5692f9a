// Trees on a desk with no manager, and an independent way to look at them.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openDesk } from '../support/desk.ts';

export function writeTree(desk, name, files) {
  for (const [path, text] of Object.entries(files)) desk.write(join(name, path), text);
  return join(desk.home, name);
}

/** Every name, mode, text and link below a path; null if there is nothing. */
export function snapshot(path) {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  if (!stat) return null;
  if (stat.isSymbolicLink()) return { link: readlinkSync(path) };
  if (!stat.isDirectory()) return { mode: stat.mode, text: stat.isFile() ? readFileSync(path, 'latin1') : null };
  return {
    mode: stat.mode,
    holds: readdirSync(path)
      .sort()
      .map((name) => [name, snapshot(join(path, name))]),
  };
}

export const oldFiles = { 'index.js': 'old\n', 'lib/gone.js': 'only in the old\n' };
const newFiles = { 'index.js': 'new\n', 'lib/come.js': 'only in the new\n' };

/** A desk with the candidate `new` and the targets `one` and `two`. */
export async function openTrees(options = { manager: false }) {
  const desk = await openDesk(options);
  const trees = { new: newFiles, one: oldFiles, two: { ...oldFiles, 'own.js': 'only in two\n' } };
  for (const [name, files] of Object.entries(trees)) writeTree(desk, name, files);
  const at = (...names) => join(desk.home, ...names);
  const look = (...names) => names.map((name) => snapshot(at(name)));
  const pin = (...names) => desk.json('deploy', 'pin', ...names, '--out', 'pin.json');
  const apply = (...args) => desk.json('deploy', 'apply', 'pin.json', ...args);
  return { desk, at, look, pin, apply };
}

/** The staged and saved trees in the store. */
export function spares(desk) {
  const folder = join(desk.paths.state, 'deploy/trees');
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

export function expectExit({ exitCode, stderr }, code, ...words) {
  expect(exitCode, stderr).toBe(code);
  for (const word of words) expect(stderr).toContain(word);
}
