import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { likelyGate } from '../../src/install/gate.ts';
import { lullScript, openDesk } from '../support/desk.ts';
import { entryPath } from './support.ts';

const ini = '.config/lull/lull.ini';
const manifest = (test) => JSON.stringify({ scripts: { test } });

/** The agent CLIs are only those that the test puts in ~/bin. */
function init(desk, cwd, ...args) {
  return desk.run(process.execPath, [lullScript, 'init', ...args], {
    cwd,
    env: { PATH: `${desk.home}/bin:/usr/bin:/bin` },
  });
}

test('from a subfolder, init finds the repository, its gate and the agent, and the install is then complete', async () => {
  const desk = await openDesk();
  desk.env.PATH = '/usr/bin:/bin';
  await desk.json('install');
  desk.write('bin/claude', '#!/bin/sh\necho 1.0\n', 0o755);
  const path = await desk.repository('my app (2)', {
    'package.json': manifest('vitest'),
    'package-lock.json': '{}',
    'src/a.js': '',
  });
  await desk.git(path, 'switch', '--quiet', '--create', 'topic');

  expect((await init(desk, join(path, 'src'), '--dry-run')).stdout).toContain('Would add');
  expect(desk.read(ini)).toBeUndefined();
  expect(await init(desk, join(path, 'src'))).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('Next: lull tool my-app-2 '),
  });
  const { tools, roles } = desk.context.fileConfig();
  expect(tools.get('my-app-2')).toMatchObject({
    path,
    branch: 'main',
    gate: 'npm test',
    setup: 'npm ci',
    role: 'builder',
  });
  expect(roles.get('builder').adapter).toBe('claude');
  expect(statSync(desk.paths.config).mode & 0o777).toBe(0o600);
  expect(statSync(entryPath(desk, 'role-builder')).isFile()).toBe(true);
  expect((await desk.lull('doctor')).exitCode).toBe(0);

  const text = desk.read(ini);
  expect((await init(desk, path)).stdout).toContain('needs no change');
  expect(desk.read(ini)).toBe(text);
});

test('init adds to a file saved on Windows, changes none of its lines, and never reuses a name', async () => {
  const desk = await openDesk({ manager: false });
  const before = '; mine\r\n[role.coder]\r\ncommand = true\r\n[tool.ALS]\r\npath = ~/other\r\ngate = none';
  desk.configure(`\ufeff${before}`);
  const path = await desk.repository();
  expect((await init(desk, desk.home, path, '--gate', 'make; make test # all')).exitCode).toBe(0);
  expect(desk.read(ini)).toContain(before);
  expect(desk.read(ini)).not.toMatch(/(?<!\r)\n/);
  expect(desk.context.fileConfig().tools.get('als-2')).toMatchObject({
    path,
    gate: 'make; make test # all',
    role: 'coder',
  });
});

test('with no gate to be found, init registers nothing and says how to; a wrong folder is an error', async () => {
  const desk = await openDesk({ manager: false });
  const path = await desk.repository();
  expect((await init(desk, path)).stdout).toContain('lull init --gate');
  expect(desk.context.fileConfig().tools.size).toBe(0);
  expect((await init(desk, path, '--gate', 'none')).exitCode).toBe(0);
  expect([...desk.context.fileConfig().tools.keys()]).toEqual(['als']);

  const text = desk.read(ini);
  mkdirSync(join(desk.home, 'plain'));
  for (const args of [
    ['plain'],
    [await desk.repository('draft #2')],
    ['missing'],
    [path, '--gate', 'other'],
    [path, '--gate', 'a\n[x]'],
  ])
    expect((await init(desk, desk.home, ...args)).exitCode).toBe(2);
  expect((await init(desk, desk.home)).stdout).toContain('no git repository');
  expect(desk.read(ini)).toBe(text);
});

test.for([
  [{ 'package.json': manifest('jest'), 'pnpm-lock.yaml': '' }, 'pnpm test'],
  [{ 'package.json': `\ufeff${manifest('jest')}` }, 'npm test'],
  [{ 'package.json': manifest('echo "Error: no test specified" && exit 1') }, undefined],
  [{ 'package.json': '{"scripts":{"build":"tsc"},"directories":{"test":"test"}}', 'go.mod': '' }, 'go test ./...'],
  [{ 'package.json': '{broken', 'Cargo.toml': '', Makefile: 'test := 1\n' }, 'cargo test'],
  [{ 'Cargo.toml': '', Makefile: 'all:\r\ntest: all\r\n' }, 'make test'],
  [{ 'pyproject.toml': '[tool.pytest.ini_options]', 'uv.lock': 'name = "pytest"' }, 'uv run pytest'],
])('the files %j suggest the gate %s', async ([files, gate]) => {
  const desk = await openDesk({ manager: false });
  for (const [name, text] of Object.entries(files)) desk.write(name, text);
  expect(likelyGate(desk.home)?.gate).toBe(gate);
});
