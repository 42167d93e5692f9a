import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { land } from '../../src/git/land.ts';
import { readTarget } from '../../src/git/target.ts';
import { showNote } from '../../src/notes/query.ts';
import { openDesk } from '../support/desk.ts';
import { fileNote, openFactory, promptsOf } from '../support/factory.ts';
import { commit, submit, untilParked, untilStates } from './support.ts';

/** A checkout of main, and a commit on top of it that changes `changed`, adds `added` and adds the ignored `built`. */
async function openCheckout() {
  const desk = await openDesk({ manager: false });
  const path = await desk.repository('als', { changed: 'old\n', other: 'old\n', '.gitignore': 'built\n' });
  const side = join(desk.home, 'side');
  await desk.git(path, 'worktree', 'add', '--quiet', side);
  const next = await commit(desk, side, { changed: 'new\n', added: 'new\n', built: 'new\n' });
  const tool = { name: 'als', path };
  return { desk, path, tool, next, target: await readTarget(tool) };
}

test('a checkout in use moves forward around its staged, unstaged and untracked work', async () => {
  const { desk, path, tool, target, next } = await openCheckout();
  desk.write('als/other', 'staged\n');
  await desk.git(path, 'add', 'other');
  desk.write('als/other', 'unstaged\n');
  desk.write('als/scratch', 'untracked\n');
  expect(await land(tool, target, next)).toBe('landed');
  expect(await desk.git(path, 'status', '--porcelain')).toBe('MM other\n?? scratch');
  expect(await desk.git(path, 'show', ':other')).toBe('staged');
  expect(['changed', 'other'].map((name) => desk.read(`als/${name}`))).toEqual(['new\n', 'unstaged\n']);
});

test.each([
  ['an edited file', 'changed', 'mine\n'],
  ['a deleted file', 'changed', undefined],
  ['an untracked file', 'added', 'mine\n'],
  ['an ignored file', 'built', 'mine\n'],
])('%s in the way is named and left as it is, even with autostash on', async (_, name, text) => {
  const { desk, path, tool, target, next } = await openCheckout();
  await desk.git(path, 'config', 'merge.autostash', 'true');
  if (text) desk.write(`als/${name}`, text);
  else rmSync(join(path, name));
  expect(await land(tool, target, next)).toEqual({ why: expect.stringContaining(name), paths: [name] });
  expect(desk.read(`als/${name}`)).toBe(text);
  expect(await readTarget(tool)).toEqual(target);
});

test('a branch that is being rebased stays where it is', async () => {
  const { desk, path, tool, target, next } = await openCheckout();
  await desk.run('git', ['-C', path, 'rebase', '--root', '--exec', 'false']);
  expect(await land(tool, target, next)).toMatchObject({ why: expect.stringContaining('a rebase') });
  expect(await readTarget(tool)).toEqual(target);
});

test('a checkout of another branch is not touched', async () => {
  const { desk, path, tool, target, next } = await openCheckout();
  await desk.git(path, 'switch', '--quiet', '--create', 'topic');
  desk.write('als/changed', 'mine\n');
  expect(await land(tool, target, next)).toBe('landed');
  expect(await desk.git(path, 'rev-parse', 'main', 'HEAD')).toBe(`${next}\n${target.tip}`);
  expect(desk.read('als/changed')).toBe('mine\n');
});

test('a push that someone else makes at the last moment is never overwritten', async () => {
  const { desk, path, tool, target, next } = await openCheckout();
  const remote = join(desk.home, 'origin.git');
  const theirs = await commit(desk, path, { theirs: '' });
  await desk.git('.', 'clone', '--quiet', '--bare', path, remote);
  await desk.git(remote, 'update-ref', 'refs/heads/main', target.tip);
  await desk.git(path, 'config', 'remote.origin.url', remote);
  await desk.git(path, 'config', 'remote.origin.push', '+refs/heads/*:refs/heads/*');
  const race = `#!/bin/sh\ngit --git-dir='${remote}' update-ref refs/heads/main ${theirs}\n`;
  desk.write('als/.git/hooks/pre-push', race, 0o755);
  expect(await land({ ...tool, remote: 'origin' }, target, next)).toBe('moved');
  expect(await desk.git(remote, 'rev-parse', 'main')).toBe(theirs);
});

test('a bare repository is a target', async () => {
  const desk = await openFactory();
  renameSync(join(desk.home, 'als'), join(desk.home, 'source'));
  await desk.git('.', 'clone', '--quiet', '--bare', 'source', 'als');
  await fileNote(desk);
  await desk.json('start');
  await untilStates(desk, ['merged']);
  expect(await desk.git('als', 'show', 'main:als-1.txt')).toBe('als-1');
});

test('a remote gets the work and the checkout stays; while it is out of reach, the work is parked', async () => {
  const desk = await openFactory({ tool: 'remote = origin' });
  const before = await desk.git('als', 'rev-parse', 'main');
  await desk.git('als', 'remote', 'add', 'origin', join(desk.home, 'origin.git'));
  await submit(desk, { a: '' });
  await desk.json('start');
  expect(await untilParked(desk, 'als-1')).toContain('origin.git');
  await desk.git('.', 'clone', '--quiet', '--bare', 'als', 'origin.git');
  await fileNote(desk);
  await untilStates(desk, ['merged', 'merged']);
  expect(await desk.git('origin.git', 'ls-tree', '--name-only', 'main')).toBe('README.md\na\nals-2.txt');
  expect(await desk.git('als', 'rev-parse', 'main')).toBe(before);
});

test('uncommitted work parks only the branch that touches it, and no worktree with more in it is removed', async () => {
  const desk = await openFactory();
  const [touching, littered, advanced, plain] = await submit(
    desk,
    { 'README.md': 'new\n' },
    { a: '' },
    { b: '' },
    { c: '' },
  );
  desk.write('als/README.md', 'mine\n');
  await desk.run('touch', [join(littered.worktree, 'draft')]);
  const later = await commit(desk, advanced.worktree, { later: '' });
  await desk.json('start');
  await untilStates(desk, ['gating', 'merged', 'merged', 'merged']);
  expect(await untilParked(desk, touching.note)).toMatch(/uncommitted files in .*README\.md/);
  expect(desk.read('als/README.md')).toBe('mine\n');

  expect((await showNote(desk.context, littered.note)).detail).toContain('was kept: it has uncommitted files');
  expect(existsSync(join(littered.worktree, 'draft'))).toBe(true);
  expect(await desk.git('als', 'rev-parse', advanced.branch)).toBe(later);
  expect(desk.read('als/later')).toBeUndefined();
  expect([touching, advanced, plain].map(({ worktree }) => existsSync(worktree))).toEqual([true, true, false]);

  await desk.git('als', 'stash');
  await desk.json('note', 'retry', touching.note);
  await untilStates(desk, Array(4).fill('merged'));
  expect(promptsOf(desk)).toEqual([]);
});
