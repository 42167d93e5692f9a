import { readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commandFile } from '../../src/install/command.ts';
import { lullScript, openDesk } from '../support/desk.ts';
import { entryPath, identity, pick, seen, writeWitness } from './support.ts';

/** The `lull` command that install.sh writes, with a Node that counts its starts. */
function countingLull(desk) {
  const node = desk.write('counted', `#!/bin/sh\nprintf x >>"$HOME/starts"\nexec ${process.execPath} "$@"\n`, 0o755);
  const lull = desk.write('bin/lull', commandFile('', [node, lullScript]).text, 0o755);
  const run = (args, options) => desk.run(lull, ['launch', ...args], options);
  return Object.assign(run, { starts: () => desk.read('starts').length });
}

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

test('a repeated launch starts no Node, and its app sees exactly what it would have seen', async () => {
  const desk = await openDesk({ homeName: "a b%h$x'", config: identity('study', "o'hara", 'GONE = 1') });
  desk.configure(identity('study', "o'hara", 'ODD = "$(id) \\" \\\\ é"'));
  const launch = countingLull(desk);
  desk.env.PATH += `:${dirname(writeWitness(desk, 'apps/my-app.sh'))}`;
  const word = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom('$HOME', '%h', '--help', '-1', '*', '\\', ';', 'a\nb'),
  );
  const isSame = async (args, token) => {
    const options = { env: { XDG_ACTIVATION_TOKEN: token, DBUS_SESSION_BUS_ADDRESS: `unix:path=${desk.root}/gone` } };
    const once = async () => {
      const { stdout: unit } = await launch(['--', 'my-app.sh', ...args], options);
      const {
        env: { INVOCATION_ID, SYSTEMD_EXEC_PID, MEMORY_PRESSURE_WATCH, ...env },
        cgroup,
        ...rest
      } = await seen(desk);
      expect(cgroup).toContain(`/app.slice/${unit}`);
      return { ...rest, env, unit: unit.replace(/@[\da-f]{8}\./, '') };
    };
    rmSync(join(desk.paths.runtime, 'launch.sh'), { force: true });
    const slow = await once();
    const starts = launch.starts();
    expect(await once()).toEqual(slow);
    expect([slow.args, launch.starts()]).toEqual([args, starts]);
  };
  await fc.assert(fc.asyncProperty(fc.array(word), word, isSame), { numRuns: 8 });
});

test('a repeated launch notices each change, and leaves errors to the full one', async () => {
  const desk = await openDesk({ config: identity('study', 'first') });
  const launch = countingLull(desk);
  const witness = writeWitness(desk);
  const again = async (env = {}) => {
    await launch([witness], { env, reject: true });
    return seen(desk);
  };
  await again();
  desk.configure(identity('study', 'other'));
  expect((await again()).env.LULL_ACTOR).toBe('other');
  expect((await launch([witness], { env: { LULL_FENCE: '7' } })).exitCode).toBe(4);
  expect(await launch(['no-such-app'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('no such executable'),
  });
  expect((await launch(['--'])).exitCode).toBe(2);
  const latin1 = await desk.run('sh', ['-c', `bin/lull launch ${witness} "$(printf 'caf\\351')"`]);
  expect(latin1).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('not UTF-8') });

  await desk.run('systemd-run', ['--user', '--unit=wayland-wm@sway', 'sleep', '1000']);
  expect((await again()).cgroup).toContain('/app-graphical.slice/app-uwsm-witness@');
  await desk.systemctl('stop', 'wayland-wm@sway');
  expect((await again()).cgroup).toContain('/app.slice/app-lull-witness@');
  expect((await again({ PATH: '/usr/bin:/bin:/new' })).env.PATH).toContain(':/new');

  // A typo must not lock a person out of the terminal in which they would mend it.
  await desk.json('desk', 'apply');
  desk.configure('[desk]\nactr = x');
  for (const _ of [1, 2]) {
    expect(await launch([witness])).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('Did you mean actor?'),
    });
    expect((await seen(desk)).env.LULL_ACTOR).toBe('other');
  }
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
