import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { launch } from '../../src/desk/launch.ts';
import { lullScript, openDesk } from '../support/desk.ts';
import { entryPath, identity, pick, seen, writeWitness } from './support.ts';

test("an app gets its own unit, the identity of now and the caller's folder and screen, but no more of the caller", async () => {
  const desk = await openDesk({ config: identity('study', 'first', 'OLD = 1') });
  const folder = dirname(writeWitness(desk, 'some where/my-app'));
  desk.configure(identity('study', 'second'));
  const env = { LULL_ACTOR: 'stale', OPENAI_API_KEY: 'secret', WAYLAND_DISPLAY: 'wayland-7' };
  await desk.systemctl('set-environment', 'BD_ACTOR=stale');
  const { stdout } = await desk.run(
    process.execPath,
    [lullScript, 'launch', '--json', '--', './my-app', '--json', '$HOME', '%h', ''],
    { env, cwd: folder },
  );

  const { unit } = JSON.parse(stdout);
  expect(unit).toMatch(/^app-lull-my\\x2dapp@[\da-f]{8}\.service$/);
  const app = await seen(desk);
  expect(app).toMatchObject({
    args: ['--json', '$HOME', '%h', ''],
    cwd: folder,
    cgroup: expect.stringContaining(`/app.slice/${unit}`),
  });
  expect(app.env).toMatchObject({ LULL_ACTOR: 'second', BEADS_ACTOR: 'second', WAYLAND_DISPLAY: 'wayland-7' });
  expect([app.env.OPENAI_API_KEY, app.env.BD_ACTOR, app.env.OLD]).toEqual([undefined, undefined, undefined]);
});

test('any arguments reach the app as they are, whatever it is called', async () => {
  const desk = await openDesk();
  const traps = fc.constantFrom('$HOME', '%h', '--help', '*', '\\', ';', 'a\nb', '"');
  const word = fc.oneof(fc.string({ unit: 'grapheme' }), traps);
  const arrives = async (name, args) => {
    await launch(desk.context, [writeWitness(desk, `app${name.replaceAll('/', '')}`), ...args]);
    expect((await seen(desk)).args).toEqual(args);
  };
  const examples = [['é'.repeat(120), []]];
  await fc.assert(fc.asyncProperty(word, fc.array(word), arrives), { numRuns: 30, examples });
});

test('what cannot be launched is refused with its reason', async () => {
  const desk = await openDesk();
  const lull = `${process.execPath} ${lullScript} launch`;
  for (const [line, exitCode, reason] of [
    [`LULL_FENCE=7 ${lull} true`, 4, 'inside the factory'],
    [`${lull} no-such-app`, 1, 'no such executable'],
    [`${lull} --`, 2, 'Give either a command'],
    [`${lull} --role nobody`, 2, 'has no [role.nobody]'],
    [`${lull} cat "$(printf 'caf\\351')"`, 2, 'not UTF-8'],
  ])
    expect(await desk.run('sh', ['-c', line])).toMatchObject({ exitCode, stderr: expect.stringContaining(reason) });
});

test('a typo in lull.ini does not lock a person out of the terminal in which they would mend it', async () => {
  const desk = await openDesk({ config: identity('study', 'first') });
  desk.configure('[desk]\nactr = x');
  const launched = await desk.lull('launch', writeWitness(desk));
  expect(launched).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('Did you mean actor?') });
  expect((await seen(desk)).env.LULL_ACTOR).toBe('first');
});

test('apps do not keep the factory on, and no stop ends them', async () => {
  const desk = await openDesk({ config: '[idle]\ngrace = 500ms\n' });
  const { unit } = await desk.json('launch', '--', 'sh', '-c', 'sleep 1000 & exit');
  await desk.json('start');
  await desk.untilOff();
  desk.configure('[idle]\ngrace = 1h\n');
  await desk.json('start');
  await desk.json('stop', '--force');
  expect((await desk.receipts()).map(({ reason }) => reason)).toEqual(['idle', 'forced']);
  expect((await desk.systemctl('is-active', unit)).stdout).toBe('active');
});

test('every entry is valid and does its job through gio; a removed role loses its entry', async () => {
  const desk = await openDesk();
  const terminal = writeWitness(desk, 'terminal');
  await desk.repository();
  desk.write('builder.env', 'ANTHROPIC_API_KEY=secret\n');
  const config = `${identity('study', 'operator', `TERMINAL = ${terminal}`)}[idle]\ngrace = 1h
[role.builder]\nadapter = claude\nmodel = opus\nenvironment_file = ~/builder.env\n[tool.als]\npath = ~/als\ngate = true\n`;
  desk.configure(`${config}[role.re.viewer]\ncommand = true\n`);
  await desk.json('install');
  const folder = dirname(entryPath(desk, 'start'));
  const names = ['role-builder', 'role-re.viewer', 'start', 'status', 'stop'].map((name) => `lull-${name}.desktop`);
  expect(readdirSync(folder)).toEqual(names);
  expect(await desk.run('desktop-file-validate', names, { cwd: folder })).toMatchObject({ exitCode: 0, stdout: '' });

  await pick(desk, 'start');
  await expect.poll(async () => (await desk.status()).state).toMatch(/running|grace/);
  await pick(desk, 'status');
  expect((await seen(desk)).args).toEqual(['-e', process.execPath, lullScript, 'status', '--watch']);
  desk.write('.local/bin/claude', '#!/bin/sh\n', 0o755);
  desk.env.PATH += `:${desk.home}/.local/bin`;
  desk.configure(config);
  await desk.json('install');
  await pick(desk, 'role-builder');
  const session = await seen(desk);
  expect(session).toMatchObject({ args: ['-e', '/bin/sh', '-c', 'claude --model opus'], cwd: join(desk.home, 'als') });
  expect([session.env.LULL_ACTOR, session.env.ANTHROPIC_API_KEY]).toEqual(['operator', undefined]);
  await pick(desk, 'stop');
  await desk.untilOff();
  expect(readdirSync(folder)).toEqual(names.toSpliced(1, 1));
});

test("--terminal uses the chosen terminal's own way to take a command, and says when there is none", async () => {
  const desk = await openDesk();
  writeWitness(desk, 'bin/gnome-terminal');
  const inTerminal = (TERMINAL) =>
    desk.run(process.execPath, [lullScript, 'launch', '--terminal', '--', '/bin/cat', 'a b'], {
      env: { TERMINAL, PATH: `${desk.home}/bin` },
    });
  await inTerminal('gnome-terminal --maximize');
  expect((await seen(desk)).args).toEqual(['--maximize', '--', '/bin/cat', 'a b']);
  expect(await inTerminal('no-such')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('set TERMINAL') });
});

test('a file that cannot be executed is reported, an app that fails by itself is not, and neither leaves a unit', async () => {
  const desk = await openDesk();
  expect(await desk.lull('launch', '--', desk.write('my-app', '#!/no/such/shell\n', 0o755))).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('#! line'),
  });
  await launch(desk.context, ['false']);
  await expect.poll(async () => (await desk.context.manager.units('app-*')).size).toBe(0);
});
