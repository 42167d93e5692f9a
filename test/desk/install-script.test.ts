import { appendFileSync, copyFileSync, existsSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { stageTree } from '../../src/install/stage.ts';
import { packageRoot } from '../../src/self.ts';
import { openDesk } from '../support/desk.ts';
import { commitAndReport } from '../support/factory.ts';
import { copySources, filesUnder, pick, runMainJob } from './support.ts';

const factory = '[idle]\ngrace = 1s\n[role.builder]\ncommand = my-agent\n[tool.als]\npath = ~/als\ngate = true\n';

/** A built package that the test may change or remove. */
function download(desk) {
  const folder = join(desk.root, 'download');
  stageTree(folder);
  return folder;
}

const installSh = (desk, folder, ...args) => desk.run(join(folder, 'install.sh'), args);

test('in a home named "a b%h$x", with Node and the agent only from nvm, the menu runs the main job', async () => {
  const desk = await openDesk({ homeName: 'a b%h$x' });
  desk.configure(factory);
  await desk.repository();
  const nvm = '.nvm/versions/node/v20/bin';
  const agent = desk.write(`${nvm}/my-agent`, `#!/bin/sh\ncommand -v node >"$HOME/node"\n${commitAndReport}\n`, 0o755);
  const node = join(dirname(agent), 'node');
  copyFileSync(process.execPath, node);
  const folder = download(desk);

  const env = { PATH: `${dirname(node)}:/usr/bin:/bin` };
  const installed = await desk.run(join(folder, 'install.sh'), [], { env });
  expect(installed.exitCode, installed.stderr).toBe(0);
  expect((await desk.systemctl('list-units', '--no-legend', 'lull*')).stdout).toBe('');
  rmSync(folder, { recursive: true });

  const lull = (...args) => desk.run(join(desk.home, '.local/bin/lull'), args, { env: { PATH: '/usr/bin:/bin' } });
  await runMainJob(desk, lull, () => pick(desk, 'start'));
  expect(desk.read('.config/systemd/user/lull-esps.service')).toContain(`${nvm}/node`);
  expect((await lull('doctor')).exitCode).toBe(0);

  renameSync(node, `${node}-gone`);
  const sick = await desk.run(join(desk.home, '.local/bin/lull'), ['doctor']);
  expect([sick.exitCode, sick.stdout]).toEqual([1, expect.stringContaining(`${node}, which has moved`)]);
  expect((await desk.run(join(desk.home, '.local/bin/lull'), ['doctor', '--fix'])).exitCode).toBe(0);
  expect((await desk.systemctl('start', 'lull.target')).exitCode).toBe(0);
});

test('a dry run and a second run change nothing; an upgrade keeps edits; uninstall keeps the data', async () => {
  const desk = await openDesk();
  desk.configure(factory);
  const folder = download(desk);
  const prefix = join(desk.home, "opt's");
  const before = filesUnder(desk.home);

  const planned = JSON.parse((await installSh(desk, folder, '--prefix', prefix, '--dry-run', '--json')).stdout);
  expect(filesUnder(desk.home)).toEqual(before);
  const done = JSON.parse((await installSh(desk, folder, `--prefix=${prefix}`, '--json')).stdout);
  expect(done.changes).toEqual(planned.changes);
  expect(done.changes.filter(({ path }) => !existsSync(path))).toEqual([]);

  const first = filesUnder(desk.home);
  expect((await installSh(desk, folder)).exitCode).toBe(0);
  expect(filesUnder(desk.home)).toEqual(first);

  const unit = '.config/systemd/user/lull-broker.service';
  appendFileSync(join(desk.home, unit), 'Nice=5\n');
  for (const name of ['broker', 'esps']) appendFileSync(join(folder, `units/lull-${name}.service`), '# newer\n');
  expect((await installSh(desk, folder)).stdout).toMatch(/kept, as you edited it .*lull-broker/);
  expect(desk.read(unit)).toMatch(/Nice=5\n$/);
  expect(desk.read('.config/systemd/user/lull-esps.service')).toContain('# newer');

  await desk.json('note', 'add', 'Keep me');
  const removed = await installSh(desk, join(prefix, 'lib/lull'), '--uninstall');
  expect(removed.exitCode, removed.stderr).toBe(0);
  const left = Object.keys(filesUnder(desk.home)).filter((path) => !path.startsWith('.local/state/'));
  expect(left.sort()).toEqual([...Object.keys(before), unit].sort());
  expect(await desk.json('note', 'list')).toHaveLength(1);
  expect((await desk.context.manager.environment()).LULL_ACTOR).toBeUndefined();
  expect((await installSh(desk, folder, '--uninstall', '--prefix', prefix)).stdout).toBe('Nothing to do.');
});

test('what would go wrong is refused before any change, and with no manager the files wait for the login', async () => {
  const desk = await openDesk({ manager: false });
  const folder = download(desk);
  desk.configure('[idle]\ngrase = 1s\n');
  desk.write('taken/lib/lull/thesis.txt', 'mine');
  const before = filesUnder(desk.home);

  expect(await installSh(desk, folder)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('grace?') });
  expect((await installSh(desk, folder, '--prefx', 'x')).exitCode).toBe(2);
  expect((await installSh(desk, folder, '--prefix')).exitCode).toBe(2);
  expect((await installSh(desk, folder, '--prefix', 'taken', '--uninstall')).exitCode).toBe(4);
  expect(filesUnder(desk.home)).toEqual(before);

  desk.configure('');
  expect(await installSh(desk, folder)).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('next login') });
  await desk.boot();
  expect((await desk.run(join(desk.home, '.local/bin/lull'), ['start'])).exitCode).toBe(0);
});

test('a checkout that was never built is built first', async () => {
  const desk = await openDesk({ manager: false });
  const checkout = copySources(desk);
  await desk.run('cp', ['-a', join(packageRoot, 'node_modules'), checkout], { reject: true });

  expect((await installSh(desk, checkout, '--dry-run')).stderr).toContain('Would first build');
  expect(existsSync(join(checkout, 'dist'))).toBe(false);
  const installed = await installSh(desk, checkout);
  expect(installed.exitCode, installed.stderr).toBe(0);
  rmSync(checkout, { recursive: true });
  expect((await desk.run(join(desk.home, '.local/bin/lull'), ['note', 'list', '--json'])).stdout).toBe('[]');
});
