import { expect, test } from 'vitest';
import { execStart, isDown } from '../../src/systemd/manager.ts';
import { openDesk } from '../support/desk.ts';

test('a wait for a unit outlasts daemon-reexec and a restart of the bus', async () => {
  const desk = await openDesk();
  const { manager } = desk.context;
  await manager.startTransient('sleeper.service', [execStart(['/bin/sleep', '1000'])]);
  const gone = manager.waitFor(['sleeper.service'], (units) => isDown(units.get('sleeper.service')));
  await expect.poll(async () => (await manager.processes('sleeper.service')).length).toBe(1);

  await desk.systemctl('daemon-reexec');
  await desk.systemctl('restart', 'dbus.service');
  await desk.systemctl('stop', 'sleeper.service');

  expect(isDown((await gone).get('sleeper.service'))).toBe(true);
});

test('words reach a transient unit as they are', async () => {
  const desk = await openDesk();
  const word = `$HOME %h "a" \\ \${HOME}`;
  const argv = ['/bin/sh', '-c', 'printf %s "$0" >"$1"', word, `${desk.home}/word`];
  await desk.context.manager.startTransient('echo.service', [execStart(argv)]);
  await expect.poll(() => desk.read('word')).toBe(word);
});
