import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { metadataObjection } from '../../src/beads/refinery.ts';
import { lullScript, openDesk } from '../support/desk.ts';
import { metadataPath } from './project.ts';

async function openRepository(files = undefined) {
  const desk = await openDesk({ manager: false, homeName: 'a b$x' });
  const path = await desk.repository('als', files);
  desk.write(`als/${metadataPath}`, '{}\n');
  const git = (...args) => desk.git(path, ...args);
  return {
    desk,
    path,
    git,
    guard: (...args) =>
      desk.run(process.execPath, [lullScript, 'beads', 'guard', ...args], { cwd: join(path, '.beads') }),
    commit: (...args) => desk.run('git', ['commit', '--allow-empty', '--message', 'Work', ...args], { cwd: path }),
  };
}

test('the guard fails while the file is staged or tracked, and passes once its removal is staged', async () => {
  const { git, guard, commit } = await openRepository();
  expect((await guard()).exitCode).toBe(0);
  await git('add', '--all');
  expect(await guard()).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(`--cached -- ${metadataPath}`) });
  await commit();
  expect((await guard('--install')).exitCode).toBe(1);
  expect((await commit()).exitCode).toBe(0);
  await git('rm', '--quiet', '--cached', metadataPath);
  expect((await guard()).exitCode).toBe(0);
  expect((await commit()).exitCode).toBe(0);
});

test('outside a repository the guard says so', async () => {
  const desk = await openDesk({ manager: false });
  expect(await desk.lull('beads', 'guard')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Git repository'),
  });
});

test('installing ignores the file, keeps the other rules, and changes nothing the second time', async () => {
  const { desk, git, guard } = await openRepository({
    '.gitignore': 'a\r\n*.log',
    '.beads/.gitignore': '!metadata.json\n',
  });
  desk.write('als/x.log', '');
  expect(JSON.parse((await guard('--install', '--json')).stdout).changed).toHaveLength(3);
  expect(await git('status', '--porcelain')).toBe(' M .beads/.gitignore\n M .gitignore');
  expect(JSON.parse((await guard('--install', '--json')).stdout)).toMatchObject({ ok: true, changed: [] });
});

const noteRun = 'echo "$(basename "$0")" >>"$HOME/ran"';
const hooks = {
  'a shell hook that ends in exec': ({ desk }) =>
    desk.write('als/.git/hooks/pre-commit', `#!/usr/bin/env bash\nset -eu\n${noteRun}\nexec true\n`, 0o755),
  'a hook in another language': ({ desk }) =>
    desk.write(
      'als/.git/hooks/pre-commit',
      `#!/usr/bin/env node\nrequire('fs').appendFileSync(process.env.HOME + '/ran', 'pre-commit\\n')`,
      0o755,
    ),
  'a hook that is a link': ({ desk, path }) => {
    desk.write('als/scripts/check', `#!/bin/sh\n${noteRun}\n`, 0o755);
    mkdirSync(join(path, '.git/hooks'), { recursive: true });
    symlinkSync('../../scripts/check', join(path, '.git/hooks/pre-commit'));
  },
  'a hook under core.hooksPath': ({ desk, git }) => {
    desk.write('als/.beads/hooks/pre-commit', `#!/usr/bin/env sh\n${noteRun}\nexit 0`, 0o755);
    return git('config', 'core.hooksPath', '.beads/hooks');
  },
};

test.for(Object.entries(hooks))('the hook refuses a forced add beside %s, which still runs', async ([, setUp]) => {
  const repository = await openRepository();
  const { desk, git, guard, commit } = repository;
  await setUp(repository);
  await guard('--install');
  await guard('--install');
  expect((await commit()).exitCode).toBe(0);
  expect(desk.read('ran')).toBe('pre-commit\n');
  await git('add', '--force', metadataPath);
  expect(await commit()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("one clone's Beads identity") });
});

test('a hook that was turned off stays off', async () => {
  const { desk, guard, commit } = await openRepository();
  desk.write('als/.git/hooks/pre-commit', '#!/bin/sh\nexit 1\n');
  await guard('--install');
  expect((await commit()).exitCode).toBe(0);
  expect(desk.read('als/.git/hooks/pre-commit.before-lull')).toBe('#!/bin/sh\nexit 1\n');
});

test('a hooks folder that all repositories share guards only those that asked', async () => {
  const { desk, git, guard, commit } = await openRepository();
  await git('config', '--global', 'core.hooksPath', '~/hooks');
  await guard('--install');
  await git('add', '--force', metadataPath);
  expect((await commit()).exitCode).toBe(1);
  const other = await desk.repository('other', { [metadataPath]: '{}' });
  expect(await desk.git(other, 'ls-files')).toBe(metadataPath);
});

test('with hooks turned off, installing says so and changes nothing', async () => {
  const { path, git, guard } = await openRepository();
  await git('config', 'core.hooksPath', '/dev/null');
  expect(await guard('--install')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('turns hooks off') });
  expect(existsSync(join(path, '.gitignore'))).toBe(false);
});

async function addByForce({ git, commit }, file = metadataPath) {
  await git('add', '--force', file);
  await commit('--no-verify');
}

const routes = {
  'a forced add': addByForce,
  'a rename': async ({ git, commit }) => {
    await git('mv', '--force', 'README.md', metadataPath);
    await commit('--no-verify');
  },
  'another letter case in a nested workspace': (repository) =>
    addByForce(repository, repository.desk.write('als/web/.Beads/METADATA.json', '{}')),
  'a commit that a later one undoes': async (repository) => {
    await addByForce(repository);
    await repository.git('rm', '--quiet', '--cached', metadataPath);
    await repository.commit();
  },
  'a merge of a branch that has it': async (repository) => {
    await repository.git('switch', '--quiet', '--create', 'side');
    await addByForce(repository);
    await repository.git('switch', '--quiet', 'work');
    await repository.git('merge', '--quiet', '--no-ff', '--no-edit', 'side');
  },
  'the merge commit itself': async (repository) => {
    await repository.git('switch', '--quiet', '--create', 'side');
    await repository.commit();
    await repository.git('switch', '--quiet', 'work');
    await repository.git('merge', '--quiet', '--no-ff', '--no-commit', 'side');
    await addByForce(repository);
  },
};

test.for(Object.entries(routes))(
  'CI and the refinery refuse the ignored file when it comes by %s',
  async ([route, bring]) => {
    const repository = await openRepository();
    const { path, git, guard } = repository;
    await guard('--install');
    await git('switch', '--quiet', '--create', 'work');
    await repository.commit();
    expect(await metadataObjection(path, 'main', 'work')).toBeUndefined();
    await bring(repository);
    expect((await guard()).exitCode).toBe(route.includes('undoes') ? 0 : 1);
    expect((await guard('--since', 'main')).exitCode).toBe(1);
    expect(await metadataObjection(path, 'main', 'work')).toContain(`brings ${metadataPath} into Git`);
  },
);

test('the refinery lets a branch leave a tracked file alone, or take it out', async () => {
  const { path, git, commit } = await openRepository({ [metadataPath]: '{}\n' });
  await git('switch', '--quiet', '--create', 'work');
  await commit();
  expect(await metadataObjection(path, 'main', 'work')).toBeUndefined();
  await git('rm', '--quiet', '--cached', metadataPath);
  await commit();
  expect(await metadataObjection(path, 'main', 'work')).toBeUndefined();
});
