import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { daemonCall } from '../../src/systemd/bus.ts';
import { lullScript, openDesk } from '../support/desk.ts';
import { commitAndReport, fileNote, openFactory, untilNote } from '../support/factory.ts';
import { filesUnder, identity, parseEnvironment, seen, unitEnvironment, writeWitness } from './support.ts';

const file = '.config/environment.d/60-lull.conf';
const apply = (desk, env) => desk.run(process.execPath, [lullScript, 'desk', 'apply'], { env });

/** What a program gets that the bus starts by itself, without systemd. */
async function activationEnvironment(desk) {
  const { link } = desk.context.manager;
  desk.write(
    '../run/dbus-1/services/org.example.Witness.service',
    `[D-BUS Service]\nName=org.example.Witness\nExec=/bin/sh -c '${writeWitness(desk)}; exit 1'\n`,
  );
  await link.call(daemonCall('ReloadConfig'));
  await link.call(daemonCall('StartServiceByName', 'su', 'org.example.Witness', 0)).catch(() => {});
  return (await seen(desk)).env;
}

test('the identity reaches the manager, D-Bus activation and the next login, and nothing else does', async () => {
  const desk = await openDesk();
  const before = await desk.context.manager.environment();
  desk.configure(identity('study', 'operator', 'EDITOR = nvim'));
  const caller = {
    ANTHROPIC_API_KEY: 'secret',
    BEADS_DIR: '/elsewhere',
    'BASH_FUNC_ll%%': '() {  ls -l\n}',
    LULL_ACTOR: 'stale',
  };
  expect((await apply(desk, caller)).exitCode).toBe(0);

  const declared = { LULL_DESK: 'study', LULL_ACTOR: 'operator', BEADS_ACTOR: 'operator', EDITOR: 'nvim' };
  expect(await desk.context.manager.environment()).toEqual({ ...before, ...declared });
  expect(await activationEnvironment(desk)).toMatchObject(declared);
  expect(await desk.json('desk', 'show')).toMatchObject({ declared, file: declared, manager: declared, drift: [] });
  expect(statSync(join(desk.home, file)).mode & 0o777).toBe(0o600);
  await desk.reboot();
  expect(await unitEnvironment(desk)).toMatchObject(declared);
});

test('the current value wins over an earlier import, and show names the drift until it does', async () => {
  const desk = await openDesk({ config: identity('study', 'first') });
  await desk.systemctl('set-environment', 'LULL_ACTOR=imported', 'UNRELATED=a secret');
  desk.configure(identity('study', 'second'));
  expect((await desk.json('desk', 'show')).drift).toEqual(['LULL_ACTOR', 'BEADS_ACTOR']);
  const { stdout } = await desk.lull('desk', 'show');
  expect(stdout).toMatch(/LULL_ACTOR +second +first +imported +drift/);
  expect(stdout).not.toContain('secret');

  await desk.json('desk', 'apply');
  await desk.systemctl('daemon-reload');
  expect(await unitEnvironment(desk)).toMatchObject({ LULL_ACTOR: 'second', UNRELATED: 'a secret' });
});

test("a removed key and a cleared identity are gone, also if they came from environment.d; others' values stay", async () => {
  const desk = await openDesk({ config: identity('study', 'operator', 'GONE = 1\nSHARED = ours\nTAKEN = ours') });
  desk.write('.config/environment.d/10-mine.conf', 'SHARED=mine\n');
  await desk.reboot();
  await desk.systemctl('set-environment', 'TAKEN=mine');
  desk.configure(identity('study', 'operator'));
  expect((await desk.json('desk', 'apply')).removed).toEqual(['GONE', 'SHARED']);
  const left = await unitEnvironment(desk);
  expect([left.GONE, left.SHARED, left.TAKEN, left.LULL_ACTOR]).toEqual([undefined, 'mine', 'mine', 'operator']);

  expect(await activationEnvironment(desk)).toMatchObject({ GONE: '', SHARED: 'mine' });

  desk.configure('[broken');
  await desk.json('desk', 'clear');
  expect(desk.read(file)).toBeUndefined();
  expect((await activationEnvironment(desk)).LULL_ACTOR).toBe('');
  // Neither an upgrade nor a login brings it back.
  desk.configure(identity('study', 'operator'));
  await desk.json('install');
  expect((await desk.systemctl('start', 'lull-desk.service')).exitCode).toBe(0);
  expect(Object.keys(await unitEnvironment(desk)).filter((name) => /^(LULL|BEADS)_/.test(name))).toEqual([]);
  expect(await desk.json('desk', 'show')).toMatchObject({ cleared: true, drift: [] });
});

test('any graphical session asserts the identity as it begins; with a broken lull.ini, the last one', async () => {
  const desk = await openDesk({ config: identity('study', 'first') });
  desk.write(
    '.config/systemd/user/desktop.target',
    '[Unit]\nBindsTo=graphical-session.target\nAfter=graphical-session.target\n',
  );
  for (const config of [identity('study', 'second'), '[broken']) {
    desk.configure(config);
    await desk.systemctl('set-environment', 'LULL_ACTOR=restored');
    await desk.systemctl('start', 'desktop.target');
    expect((await unitEnvironment(desk)).LULL_ACTOR).toBe('second');
    await desk.systemctl('stop', 'graphical-session.target');
  }
  expect(desk.factoryProcesses()).toEqual([]);
});

test('a credential, a Beads project and what systemd cannot hold are refused by name, before any write', async () => {
  const desk = await openDesk({ config: identity('study', 'operator') });
  const { manager, paths } = desk.context;
  const state = async () => [filesUnder(paths.state), desk.read(file), await manager.environment()];
  const before = await state();
  const lines = [
    ...['ANTHROPIC_API_KEY', 'GH_TOKEN', 'BEADS_DOLT_PASSWORD', 'PGPASSWORD', 'AWS_SECRET_ACCESS_KEY'],
    ...['BEADS_DIR', 'BEADS_PROJECT_ID', 'BEADS_DOLT_SERVER_DATABASE', 'LULL_FENCE', 'BD_ACTOR', 'HOME'],
  ].map((name) => `${name} = hunter2`);
  lines.push('DATABASE_URL = postgres://me:hunter2@db.example.org/x', 'EMPTY =', 'PATH = ~/bin:$PATH');
  lines.push('ODD = hunter2\uffff', 'NUL = "a\\u0000"', 'HALF = "\\ud800"', `LONG = ${'x'.repeat(9000)}`);
  for (const line of lines) {
    desk.configure(identity('study', 'another', line));
    const { exitCode, stderr } = await desk.lull('desk', 'apply');
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`[desk.env] ${line.split(' ')[0]} is refused`)]);
    expect(stderr).not.toContain('hunter2');
  }
  expect(await state()).toEqual(before);

  desk.configure(
    identity('study', 'operator', 'SSH_AUTH_SOCK = /run/agent\nKEYMAP = de\nMAX_TOKENS = 9\nGIT_AUTHOR_NAME = Me'),
  );
  expect((await apply(desk)).exitCode).toBe(0);
});

test('install keeps an edited environment.d file; apply replaces it and saves a copy that systemd does not read', async () => {
  const desk = await openDesk({ config: identity('study', 'operator') });
  const path = desk.write(file, 'MINE=1\n');
  expect(await desk.json('install')).toContainEqual({ path, action: 'kept' });
  await desk.json('desk', 'apply');
  expect(readdirSync(dirname(path))).toEqual(['60-lull.conf', '60-lull.conf.edited']);
  expect(desk.read(`${file}.edited`)).toBe('MINE=1\n');
  expect((await unitEnvironment(desk)).MINE).toBeUndefined();
});

test('a caller whose XDG folders the manager has never heard of still gets its units and identity read', async () => {
  const desk = await openDesk();
  const env = { XDG_CONFIG_HOME: join(desk.home, 'conf'), XDG_STATE_HOME: join(desk.home, 'state') };
  desk.write('conf/lull/lull.ini', identity('study', 'elsewhere'));
  const lull = (...args) => desk.run(process.execPath, [lullScript, ...args], { env });
  expect((await lull('install')).exitCode).toBe(0);
  await desk.reboot();
  expect((await unitEnvironment(desk)).LULL_ACTOR).toBe('elsewhere');
  expect((await desk.systemctl('start', 'lull.target')).exitCode).toBe(0);
  expect(JSON.parse((await lull('status', '--json')).stdout).session).not.toBeNull();
});

test("a seat acts under its own name, and gets nothing of the desk's", async () => {
  const desk = await openFactory({
    agent: `env -0 >"$HOME/turn"; ${commitAndReport}`,
    extra: identity('study', 'operator', 'EDITOR = nvim'),
  });
  const note = await fileNote(desk);
  await desk.run(process.execPath, [lullScript, 'start'], { env: { LULL_ACTOR: 'operator', BD_ACTOR: 'operator' } });
  await untilNote(desk, note.id, 'merged');
  const turn = parseEnvironment(desk.read('turn'));
  expect([turn.LULL_ACTOR, turn.BEADS_ACTOR, turn.EDITOR]).toEqual(['builder-1', 'builder-1', undefined]);
  expect(Object.values(turn)).not.toContain('operator');
});
