import { expect, onTestFinished, test } from 'vitest';
import { git } from '../../src/git/git.ts';

test('running git installs no SIGTERM handler, which could lose the signal of a stop', async () => {
  const heard = [];
  const listener = (event) => heard.push(event);
  process.on('newListener', listener);
  onTestFinished(() => void process.off('newListener', listener));
  expect(await git('/', ['--version'])).toContain('git version');
  expect(heard).not.toContain('SIGTERM');
});
