import { execFileSync } from 'node:child_process';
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

test('calls that meet a bus which died unnoticed are made again', async () => {
  const desk = await openDesk();
  const { manager } = desk.context;
  const pid = await manager.unitProperty('dbus.service', 'Service', 'MainPID');
  // With no turn of the event loop, so that the first write is what finds the socket dead.
  execFileSync('sh', ['-c', 'kill -9 "$0"; while [ -e "/proc/$0" ]; do sleep 0.01; done', String(pid)]);
  const answers = await Promise.all([1, 2, 3].map(() => manager.units('default.target')));
  expect(answers.map((units) => units.get('default.target').active)).toEqual(['active', 'active', 'active']);
});

test('a call that is under way as the link closes does not connect again', async () => {
  const { manager } = (await openDesk()).context;
  await manager.units('default.target');
  const call = manager.units('default.target');
  await manager.link.close();
  await expect(call).rejects.toThrow('the connection was closed');
});
