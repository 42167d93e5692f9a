import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { applyDeployment, pinDeployment } from '../../src/deploy/deploy.ts';
import { openTrees, writeTree } from './support.ts';

test('a reader in a tight loop finds a whole tree at every instant of 200 deployments', {
  timeout: 600_000,
}, async () => {
  const { desk, at } = await openTrees();
  const write = (name, number) => {
    const version = String(number).padStart(4, '0');
    return writeTree(desk, name, { version, 'lib/a': version, 'lib/large': version.repeat(10_000), 'lib/z': version });
  };
  const target = write('target', 0);
  symlinkSync('target', at('link'));
  const reader = desk.run(process.execPath, [join(import.meta.dirname, 'reader.cjs'), 'target', 'link']);
  onTestFinished(() => void reader.kill());
  await new Promise((resolve) => reader.stdout.once('data', resolve));

  for (let number = 1; number <= 200; number++) {
    await pinDeployment(desk.context, { source: write('source', number), targets: [target], out: at('pin.json') });
    await applyDeployment(desk.context, at('pin.json'));
  }
  desk.write('stop', '');
  const seen = JSON.parse((await reader).stdout.split('\n')[1]);
  console.log(seen);
  expect(seen.faults).toEqual([]);
  expect(seen.versions).toBeGreaterThan(100);
  expect(desk.read('link/version')).toBe('0200');
});
