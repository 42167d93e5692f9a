import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/self.ts';
import { openFactory } from '../support/factory.ts';

const page = readFileSync(join(packageRoot, 'docs/library.md'), 'utf8');

test("the library page's example compiles against the package's types, and runs the main job", async () => {
  const desk = await openFactory({ grace: '0' });
  const example = desk.write('app/example.mts', /```ts\n(.*?)```/s.exec(page)[1]);
  mkdirSync(join(desk.home, 'app/node_modules'));
  symlinkSync(packageRoot, join(desk.home, 'app/node_modules/lull'));
  const tsc = (...args) => desk.run(join(packageRoot, 'node_modules/.bin/tsc'), args, { cwd: packageRoot });
  await tsc('--emitDeclarationOnly', '--noCheck');
  expect(await tsc('--strict', '--skipLibCheck', '--module', 'nodenext', example)).toMatchObject({
    stdout: '',
    exitCode: 0,
  });
  expect(await desk.run('node', ['app/example.mjs'])).toMatchObject({ stdout: 'idle: 1 merged', exitCode: 0 });
});

test('the library page lists exactly the functions that the package exports', async () => {
  const listed = [...page.matchAll(/^\|.*$/gm)].flatMap(([row]) => row.match(/(?<=`)\w+(?=`)/g) ?? []);
  const exported = Object.keys(await import(join(packageRoot, 'dist/index.js')));
  expect([...listed, 'Context', 'LullError', 'exitCodes'].toSorted()).toEqual(exported.toSorted());
});
