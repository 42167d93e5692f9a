import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { fileNote, openFactory, promptsOf, release, untilReleased, untilState } from '../support/factory.ts';
import { openTrees } from './support.ts';

test('a pi that has loaded the old extension is listed with /reload, and is left alone', async () => {
  const { desk, at, pin, apply } = await openTrees();
  for (const name of ['one', 'new'])
    desk.write(`${name}/index.js`, `export default () => console.error('loaded ${name}')`);
  desk.write('.pi/agent/settings.json', JSON.stringify({ extensions: [at('one/index.js')] }));
  const pi = desk.run('pi', ['--mode', 'rpc', '--no-session'], { env: { PI_OFFLINE: '1' } });
  onTestFinished(() => void pi.kill());
  await once(pi.stderr, 'data');

  await pin('new', 'two');
  expect((await apply()).oldCode).toEqual([]);
  await pin('new', 'one');
  const { oldCode, receipt } = await apply();
  expect(oldCode).toEqual([{ name: 'pi', pid: pi.pid, reload: '/reload' }]);
  expect((await desk.lull('deploy', 'verify', receipt)).stdout).toContain('type /reload in pi');
  pi.stdin.end();
  expect(await pi).toMatchObject({ exitCode: 0, stderr: 'loaded one' });
});

test('new role instructions prompt no one, and reach the next turn', async () => {
  const desk = await openFactory({
    agent: `${untilReleased}; lull report wait`,
    role: 'instructions = ~/roles/builder.md',
  });
  desk.write('roles/builder.md', 'The old rules');
  desk.write('candidate/builder.md', 'The new rules');
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk).length).toBe(1);
  await desk.json('deploy', 'pin', 'candidate', 'roles', '--out', 'pin.json');
  expect((await desk.json('deploy', 'apply', 'pin.json')).oldCode).toMatchObject([{ name: 'lull-turn-1.service' }]);
  release(desk);
  await untilState(desk, 'grace');
  expect(promptsOf(desk)).toEqual([expect.stringContaining('The old rules')]);
  await fileNote(desk);
  await expect.poll(() => promptsOf(desk)[1]).toContain('The new rules');
});
