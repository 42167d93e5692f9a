import { createHash } from 'node:crypto';
import { chmodSync, cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { pinDeployment } from '../../src/deploy/deploy.ts';
import { deployLimits } from '../../src/deploy/limits.ts';
import { stageTree } from '../../src/install/stage.ts';
import { expectExit, oldFiles, openTrees, writeTree } from './support.ts';

test('a pin holds the SHA-256 and mode of every file, in the candidate and in each target', async () => {
  const { desk, at, pin } = await openTrees();
  chmodSync(at('new/index.js'), 0o750);
  await pin('new', 'one');
  const { source, targets, trees } = JSON.parse(desk.read('pin.json'));
  const sha256 = (text) => createHash('sha256').update(text).digest('hex');
  expect(trees[source.sha256]).toContainEqual(['index.js', 'file', '750', sha256('new\n')]);
  expect(trees[source.sha256].map(([path]) => path)).toEqual(['.', 'index.js', 'lib', 'lib/come.js']);
  expect(trees[targets[0].sha256]).toContainEqual(['lib/gone.js', 'file', '644', sha256('only in the old\n')]);
});

test('many links to one tree are one target, and an independent copy is another', async () => {
  const { at, pin } = await openTrees();
  symlinkSync('one', at('link'));
  symlinkSync(at('link'), at('far'));
  cpSync(at('one'), at('copy'), { recursive: true });
  expect((await pin('new', 'link', 'one/', 'far', 'copy', 'two')).targets).toMatchObject([
    { path: at('one'), links: [at('link'), at('far')], copyOf: null, added: 1, changed: 1, removed: 1 },
    { path: at('copy'), links: [], copyOf: at('one') },
    { path: at('two'), links: [], copyOf: null, removed: 2 },
  ]);
});

test('a role that points at a copy outside the targets is warned of, and no other', async () => {
  const { desk, at, pin } = await openTrees();
  writeTree(desk, 'my copy', oldFiles);
  writeTree(desk, 'drifted/one', { 'index.js': 'edited\n', 'lib/gone.js': 'edited\n' });
  writeTree(desk, 'unrelated', { 'index.js': 'something else\n' });
  symlinkSync('one', at('link'));
  const roles = {
    copied: 'instructions = ~/my copy/index.js',
    drifted: 'args = --plugin-dir="$HOME/drifted/one"',
    linked: 'instructions = ~/link/index.js',
    unrelated: 'instructions = ~/unrelated/index.js',
  };
  desk.configure(
    Object.entries(roles)
      .map(([name, line]) => `[role.${name}]\nadapter = claude\n${line}\n`)
      .join(''),
  );
  expect((await pin('new', 'one')).warnings).toEqual([
    expect.stringContaining(`[role.copied] points at ${at('my copy')}, a copy`),
    expect.stringContaining(`[role.drifted] points at ${at('drifted/one')}`),
  ]);
  expect((await pin('new', 'one', 'my copy', 'drifted/one')).warnings).toEqual([]);
});

test("pi's settings that point at another copy of lull's extension are warned of", async () => {
  const { desk, at, pin } = await openTrees();
  stageTree(at('candidate'));
  desk.write('installed/dist/pi-extension.js', '// the last lull_goal_report\n');
  desk.write('stray.js', '// an early lull_goal_report\n');
  const extensions = ['~/installed/dist/pi-extension.js', '~/stray.js'];
  const settings = desk.write('.pi/agent/settings.json', JSON.stringify({ extensions }));
  expect((await pin('candidate', 'installed')).warnings).toEqual([
    expect.stringContaining(`${settings} points at ${at('stray.js')}`),
  ]);
});

test("pi's settings and extensions folder that hold a copy of any other tree are warned of", async () => {
  const { desk, at, pin } = await openTrees();
  for (const name of ['packaged', '.pi/agent/extensions/dropped']) writeTree(desk, name, oldFiles);
  writeTree(desk, 'unrelated', { 'index.js': 'something else\n' });
  symlinkSync(at('one'), at('.pi/agent/extensions/linked'));
  const packages = ['~/one', { source: '../../packaged' }, '~/unrelated', 'npm:one'];
  const settings = desk.write('.pi/agent/settings.json', JSON.stringify({ packages }));
  expect((await pin('new', 'one')).warnings).toEqual([
    expect.stringContaining(`${settings} points at ${at('packaged')}, a copy`),
    expect.stringContaining(`points at ${at('.pi/agent/extensions/dropped')}, a copy`),
  ]);
});

test('a link that leaves the candidate, a missing target and a broken lull.ini are warnings', async () => {
  const { desk, at, pin, apply } = await openTrees();
  symlinkSync('../../two', at('new/lib/out'));
  symlinkSync('../index.js', at('new/lib/in'));
  desk.configure('[nonsense');
  expect((await pin('new', 'three')).warnings).toEqual([
    expect.stringContaining('three does not exist'),
    expect.stringContaining('1 link out of its tree, such as lib/out'),
    expect.stringContaining('lull.ini:1'),
  ]);
  expect((await apply()).result).toBe('deployed and verified');
});

test('what cannot be pinned is named, and nothing is written', async () => {
  const { desk, at, look } = await openTrees();
  symlinkSync('loop', at('loop'));
  symlinkSync('new', at('alias'));
  for (const name of ['piped', 'latin']) mkdirSync(at(name));
  await desk.run('mkfifo', [at('piped/pipe')]);
  writeFileSync(Buffer.from(at('latin/caf\xe9'), 'latin1'), '');
  desk.write('notes.txt', 'mine');
  const before = look('new', 'one', 'notes.txt');
  for (const [args, code, words] of [
    [['absent', 'one'], 2, 'absent does not exist'],
    [['new', ''], 2, 'no path'],
    [['new', 'no/such/place'], 2, 'no/such does not exist'],
    [['new', 'alias'], 2, 'one tree'],
    [['new', 'one', 'one/lib'], 2, 'one inside the other'],
    [['new/index.js', 'one'], 2, 'is a folder'],
    [['new', 'loop'], 2, 'ELOOP'],
    [['new', '.local'], 2, "lull's own"],
    [['new', '.config'], 2, "lull's own"],
    [['new', 'one', '--out', 'alias/pin.json'], 2, 'outside it'],
    [['new', 'one', '--out', 'notes.txt'], 2, 'is not a pin'],
    [['piped', 'one'], 1, 'piped/pipe: it is a socket, pipe or device'],
    [['new', 'latin'], 1, 'its name is not UTF-8'],
  ]) {
    expectExit(await desk.lull('deploy', 'pin', '--out', 'pin.json', ...args), code, words);
  }
  expect(look('new', 'one', 'notes.txt', 'pin.json')).toEqual([...before, null]);
});

test('trees that just fit the limit are pinned, and one more file is refused', async () => {
  const { desk, at } = await openTrees();
  const { entries } = deployLimits;
  onTestFinished(() => void Object.assign(deployLimits, { entries }));
  Object.assign(deployLimits, { entries: 8 });
  const pin = (target) =>
    pinDeployment(desk.context, { source: at('new'), targets: [at(target)], out: at('pin.json') });
  await expect(pin('two')).rejects.toThrow(`With ${at('two')}, the pin is over the limit of 8 files`);
  expect((await pin('one')).pin).toBe(at('pin.json'));
});

test('a pin that was cut short or edited is refused, and one that an editor only saved again works', async () => {
  const { desk, look, pin, apply } = await openTrees();
  await pin('new', 'one');
  const [text, before] = [desk.read('pin.json'), look('one')];
  for (const [broken, words] of [
    [text.slice(0, -20), 'not complete JSON'],
    ['null', 'not a pin'],
    [text.replace('lib/come.js', '../escape.js'), 'was edited'],
  ]) {
    desk.write('pin.json', broken);
    expectExit(await desk.lull('deploy', 'apply', 'pin.json'), 2, words);
  }
  expectExit(await desk.lull('deploy', 'apply', 'absent.json'), 2, 'absent.json');
  expect(look('one')).toEqual(before);
  desk.write('pin.json', `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`);
  await apply();
  expect(look('one')).toEqual(look('new'));
});
