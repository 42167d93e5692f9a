import { appendFileSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { lullScript, openDesk } from '../support/desk.ts';
import { openFactory } from '../support/factory.ts';
import { identity } from './support.ts';

/** Every finding that is not "ok" must come with its remedy. */
async function doctor(desk, args = [], env = {}) {
  const { exitCode, stdout } = await desk.run(process.execPath, [lullScript, 'doctor', '--json', ...args], { env });
  const findings = JSON.parse(stdout);
  const at = (level) => findings.filter((each) => each.level === level);
  expect([...at('problem'), ...at('warning')].filter(({ remedy }) => !remedy)).toEqual([]);
  expect(exitCode).toBe(at('problem').length > 0 ? 1 : 0);
  const of = (check) => findings.filter((each) => each.check === check);
  return { of, problems: at('problem').map(({ check }) => check), fixed: at('fixed').map(({ check }) => check) };
}

test('--fix mends stale units and drift, keeps an edited unit, and starts nothing', async () => {
  const desk = await openFactory();
  expect((await doctor(desk)).problems).toEqual([]);
  const units = join(desk.home, '.config/systemd/user');
  rmSync(join(units, 'lull-esps.service'));
  appendFileSync(join(units, 'lull-broker.service'), 'Nice=5\n');
  await desk.systemctl('set-environment', 'LULL_ACTOR=stale');

  const sick = await doctor(desk);
  expect(sick.problems).toEqual(['files', 'units', 'identity']);
  expect(sick.of('files')).toMatchObject([
    { detail: expect.stringContaining('lull-esps.service') },
    { level: 'warning', remedy: expect.stringContaining('systemctl --user edit lull-broker.service') },
  ]);
  expect(await doctor(desk, ['--fix'])).toMatchObject({ problems: [], fixed: ['files'] });
  expect(desk.read('.config/systemd/user/lull-broker.service')).toContain('Nice=5');
  await desk.systemctl('set-environment', 'LULL_ACTOR=stale');
  expect(await doctor(desk, ['--fix'])).toMatchObject({ problems: [], fixed: ['identity'] });
  expect(await desk.json('audit')).toEqual([]);
});

test('a masked unit is named, and install --force replaces the link without writing through it', async () => {
  const desk = await openDesk({ config: '' });
  const unit = join(desk.home, '.config/systemd/user/lull-esps.service');
  rmSync(unit);
  symlinkSync(desk.write('empty', ''), unit);
  await desk.systemctl('daemon-reload');
  expect((await doctor(desk, ['--fix'])).of('units')).toMatchObject([
    { level: 'problem', detail: expect.stringContaining('masked') },
  ]);
  await desk.json('install', '--force');
  expect([(await doctor(desk)).problems, desk.read('empty')]).toEqual([[], '']);
});

test("agents are judged as a unit sees them: not by the caller's PATH or variables", async () => {
  const desk = await openDesk({ config: '[role.a]\nadapter = codex\ncommand = nvm-codex\n' });
  desk.write(
    'nvm/nvm-codex',
    '#!/bin/sh\n[ -n "$NEEDED" ] && echo 1.2.3 || { echo NEEDED is unset >&2; exit 1; }\n',
    0o755,
  );
  const shell = { PATH: `${desk.home}/nvm:${desk.env.PATH}`, NEEDED: '1' };
  const agents = async (...args) => (await doctor(desk, args, shell)).of('agents');
  expect(await agents()).toMatchObject([{ level: 'problem', remedy: expect.stringContaining('records its PATH') }]);
  expect(await agents('--fix')).toMatchObject([
    { level: 'fixed' },
    { level: 'problem', detail: expect.stringContaining('NEEDED is unset') },
  ]);
  appendFileSync(desk.paths.config, `environment_file = ${desk.write('a.env', 'NEEDED=1\n')}\n`);
  expect(await agents()).toMatchObject([{ level: 'ok', detail: expect.stringContaining('1.2.3') }]);
});

test('each broken part is found while the others are broken too', async () => {
  const desk = await openDesk({
    config: '[tool.als]\npath = ~/gone\ngate = true\ntracker = beads\n[role.a]\ncommand = ~/no-agent --go\n',
  });
  desk.write('.pi/agent/settings.json', JSON.stringify({ extensions: ['~/old/lull/dist/pi-extension.js'] }));
  desk.write('.local/state/lull/catalog', 'a file where the folder belongs');
  expect((await doctor(desk)).problems).toEqual(['agents', 'pi', 'tools', 'beads', 'catalog']);

  desk.configure('[idle]\ngrase = 1s\n');
  const broken = await doctor(desk, ['--fix']);
  expect(broken.of('config')).toMatchObject([{ level: 'problem', detail: expect.stringContaining('lull.ini:2') }]);
  expect([broken.of('catalog')[0].level, broken.of('units')[0].level]).toEqual(['skipped', 'ok']);
});

test('over SSH or su, lull finds the manager with no bus variable, or says how to get one', async () => {
  const desk = await openDesk({ config: identity('study', 'operator') });
  expect(desk.env.DBUS_SESSION_BUS_ADDRESS).toBeUndefined();
  const left = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${desk.root}/of-the-user-before-su` };
  expect((await doctor(desk, [], left)).problems).toEqual([]);

  const env = { XDG_RUNTIME_DIR: join(desk.root, 'no-login') };
  const lost = await doctor(desk, [], env);
  expect([lost.problems, lost.of('catalog')[0].level]).toEqual([['bus'], 'ok']);
  for (const args of [['start'], ['desk', 'apply'], ['launch', 'true']]) {
    const result = await desk.run(process.execPath, [lullScript, ...args], { env });
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('loginctl enable-linger') });
  }
});

test('doctor explains linger, and the stop at logout has its receipt', async () => {
  const desk = await openFactory();
  const lingers = existsSync(`/var/lib/systemd/linger/${userInfo().username}`);
  const remedy = lingers ? null : expect.stringContaining('loginctl enable-linger');
  expect((await doctor(desk)).of('linger')).toMatchObject([{ level: lingers ? 'ok' : 'warning', remedy }]);

  const { session } = await desk.json('start');
  await desk.systemctl('exit');
  await expect.poll(() => desk.log).toContain('throwaway manager exited');
  await desk.reboot();
  expect(await desk.receipts()).toMatchObject([{ session: session.id, reason: 'forced' }]);
  expect((await desk.status()).state).toBe('off');
});

test('damage to a table that no status reads is found', async () => {
  const desk = await openDesk({ config: '' });
  await desk.json('note', 'add', 'A note');
  const [{ detail: file }] = (await doctor(desk)).of('catalog');
  const database = new Database(file);
  database.pragma('wal_checkpoint(truncate)');
  const page = database.prepare("select rootpage from sqlite_schema where name = 'mail'").pluck().get();
  const size = database.pragma('page_size', { simple: true });
  database.close();
  writeFileSync(file, readFileSync(file).fill(0xff, (page - 1) * size, page * size));
  expect((await doctor(desk)).of('catalog')).toMatchObject([
    { level: 'problem', detail: expect.stringMatching(/damaged|malformed/) },
  ]);
});
