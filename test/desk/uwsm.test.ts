import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stageTree } from '../../src/install/stage.ts';
import { readSessionFile } from '../../src/session/file.ts';
import { entryPath, identity, seen, unitEnvironment, writeTerminal, writeWitness } from './support.ts';
import { openUwsmDesk } from './uwsm-session.ts';

async function installedUnderUwsm(env = '') {
  const { desk, session } = await openUwsmDesk();
  const role = `[idle]\ngrace = 1h\n[role.builder]\ncommand = ${writeWitness(desk)}\n`;
  const terminal = `TERMINAL = ${writeTerminal(desk)}\n`;
  const configure = (actor, more = '') => desk.configure(role + identity('study', actor, terminal + more));
  configure('first', env);
  stageTree(join(desk.home, 'download'));
  await desk.run(join(desk.home, 'download/install.sh'), [], { reject: true });
  const pick = (name) => session.exec(`gio launch ${entryPath(desk, name)}`);
  return { desk, session, configure, pick };
}

test('in a uwsm session on sway, a menu entry has the identity, a new one at once, and the same after a new login', async () => {
  const { desk, session, configure, pick } = await installedUnderUwsm('OLD = kept by uwsm');
  await session.logIn();
  await pick('role-builder');
  const first = await seen(desk);
  expect(first.env).toMatchObject({
    LULL_DESK: 'study',
    LULL_ACTOR: 'first',
    BEADS_ACTOR: 'first',
    IN_TERMINAL: 'yes',
  });
  expect(first.env.WAYLAND_DISPLAY).toMatch(/^wayland-/);
  expect(first.cgroup).toMatch(/\/app-graphical\.slice\/app-sway-lull\\x2drole\\x2dbuilder@[\da-f]{8}\.service/);

  // The compositor, and so the menu, still has the first identity.
  configure('second');
  await pick('role-builder');
  const second = await seen(desk);
  expect(second.env).toMatchObject({ LULL_ACTOR: 'second', BEADS_ACTOR: 'second' });
  expect(second.env.OLD).toBeUndefined();

  await desk.json('desk', 'apply');
  await session.exec(`uwsm app -t service -- ${desk.home}/witness`);
  expect((await seen(desk)).env.LULL_ACTOR).toBe('second');

  await session.logOut();
  const between = await unitEnvironment(desk);
  expect([between.LULL_ACTOR, between.OLD]).toEqual(['second', undefined]);

  await session.logIn({ LULL_ACTOR: 'from an old profile' });
  await session.exec(`${desk.home}/witness`);
  const { env } = await seen(desk);
  expect([env.LULL_ACTOR, env.OLD]).toEqual(['second', undefined]);
  expect((await desk.json('desk', 'show')).drift).toEqual([]);
  expect((await desk.status()).state).toBe('off');
});

test('a logout ends the apps and not the factory; the end of the manager, mid-session, leaves a receipt', async () => {
  const { desk, session, pick } = await installedUnderUwsm();
  await session.logIn();
  await pick('start');
  await expect.poll(async () => (await desk.status()).state).toMatch(/running|grace/);
  const apps = async () => (await desk.systemctl('list-units', '--no-legend', '--plain', 'app-*.service')).stdout;
  await session.exec('lull launch -- sleep 1000');
  await expect.poll(apps).toMatch(/^app-sway-sleep@[\da-f]{8}\.service +loaded active running/);

  const { session: opened } = await desk.status();
  await session.logOut();
  expect(await apps()).toBe('');
  expect(await desk.status()).toMatchObject({ state: expect.stringMatching(/running|grace/), session: opened });

  await session.logIn();
  await desk.run('systemctl', ['--user', '--no-block', 'stop', 'wayland-wm@sway.service']);
  await desk.systemctl('exit');
  await expect.poll(() => readSessionFile(desk.paths)).toBeUndefined();
  await expect.poll(() => desk.receipts()).toMatchObject([{ session: opened.id, reason: 'forced' }]);
});
