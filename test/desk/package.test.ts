import { cpSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/self.ts';
import { openDesk } from '../support/desk.ts';
import { commitAndReport } from '../support/factory.ts';
import { copySources, runMainJob } from './support.ts';

/** npm, with the caller's settings and cache. SQLite's installer finds the checkout's addon, and compiles nothing. */
async function npmFor(desk) {
  const sqlite = join(packageRoot, 'node_modules/better-sqlite3');
  const { version } = JSON.parse(readFileSync(join(sqlite, 'package.json'), 'utf8'));
  const archive = join(
    desk.root,
    `better-sqlite3-v${version}-node-v${process.versions.modules}-linux-${process.arch}.tar.gz`,
  );
  await execa('tar', ['-czf', archive, '-C', sqlite, 'build/Release/better_sqlite3.node']);
  const env = { npm_config_better_sqlite3_local_prebuilds: desk.root, npm_config_prefer_offline: 'true' };
  return (...args) => execa('npm', [...args, '--no-audit', '--no-fund'], { cwd: desk.root, env });
}

async function runsMainJob(desk, command) {
  const lull = (...args) => desk.run(command, args);
  desk.configure(
    `[idle]\ngrace = 1s\n[role.builder]\ncommand = ${commitAndReport}\n[tool.als]\npath = ~/als\ngate = true\n`,
  );
  await desk.repository();
  expect(await lull('install')).toMatchObject({ exitCode: 0 });
  await runMainJob(desk, lull);
  expect(desk.read('.config/systemd/user/lull-esps.service')).toContain(`${desk.home}/npm/`);
}

test('the packed tarball, installed with npm, runs the main job', { timeout: 400_000 }, async () => {
  const desk = await openDesk();
  const npm = await npmFor(desk);
  const checkout = copySources(desk);
  cpSync(join(packageRoot, 'dist'), join(checkout, 'dist'), { recursive: true });
  symlinkSync(join(packageRoot, 'node_modules'), join(checkout, 'node_modules'));
  const { stdout } = await npm('pack', '--ignore-scripts', checkout);
  rmSync(checkout, { recursive: true });
  await npm('install', '--global', '--prefix', join(desk.home, 'npm'), `./${stdout.split('\n').at(-1)}`);
  await runsMainJob(desk, join(desk.home, 'npm/bin/lull'));
});

test('a git URL, installed with npm, builds itself and runs the main job', { timeout: 400_000 }, async () => {
  const desk = await openDesk();
  const npm = await npmFor(desk);
  const checkout = copySources(desk);
  for (const args of [['init'], ['add', '--all'], ['commit', '--message', 'All']]) await desk.git(checkout, ...args);
  await npm('install', '--prefix', join(desk.home, 'npm'), `git+file://${checkout}`);
  rmSync(checkout, { recursive: true });
  await runsMainJob(desk, join(desk.home, 'npm/node_modules/.bin/lull'));
});
