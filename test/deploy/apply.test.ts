import { chmodSync, existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { removeTree } from '../../src/deploy/copy.ts';
import { applyDeployment, pinDeployment, rollbackDeployment } from '../../src/deploy/deploy.ts';
import { lullScript } from '../support/desk.ts';
import { expectExit, openTrees, snapshot, spares } from './support.ts';

test('every target becomes the candidate, links keep working, and a rollback restores each', async () => {
  const { desk, at, look, pin, apply } = await openTrees();
  symlinkSync('one', at('link'));
  symlinkSync('three', at('dangling'));
  const [before, [candidate]] = [look('one', 'two', 'three'), look('new')];
  await pin('new', 'link', 'two', 'dangling');
  const { receipt } = await apply();
  expect(look('one', 'two', 'three', 'new')).toEqual(Array(4).fill(candidate));
  expect([readlinkSync(at('link')), desk.read('link/index.js'), desk.read('dangling/index.js')]).toEqual([
    'one',
    'new\n',
    'new\n',
  ]);
  const text = readFileSync(receipt, 'utf8');
  expect(JSON.parse(text)).toMatchObject({ result: 'deployed and verified', accepted: false });
  expect(statSync(receipt).mode & 0o777).toBe(0o400);
  expect(await desk.json('deploy', 'verify', receipt)).toMatchObject({ verified: true, restorable: true });
  expect(await apply()).toMatchObject({ receipt, already: true });

  const rollback = await desk.json('deploy', 'rollback', receipt);
  expect(look('one', 'two', 'three')).toEqual(before);
  expect(await desk.json('deploy', 'rollback', '1')).toMatchObject({ receipt: rollback.receipt, already: true });
  expect((await desk.lull('deploy', 'verify', receipt)).exitCode).toBe(1);
  expect(readFileSync(receipt, 'utf8')).toBe(text);
  expect((await desk.json('deploy', 'list')).map(({ kind }) => kind)).toEqual(['deploy', 'rollback']);
  expect(existsSync(desk.paths.catalog)).toBe(false);
});

test('a single file is deployed like a tree, and a target that is the same already is not touched', async () => {
  const { desk, at, pin, apply } = await openTrees();
  const { ino } = statSync(desk.write('same.js', 'new\n'));
  await pin('new/index.js', 'one/index.js', 'same.js');
  const { targets } = await apply('--canary', 'grep -q new "$LULL_TARGET"');
  expect([desk.read('one/index.js'), targets[1].saved, statSync(at('same.js')).ino]).toEqual(['new\n', null, ino]);
});

test.each(['new', 'two'])(
  'drift in %s is refused with the names of the files, until there is a new pin',
  async (tree) => {
    const { desk, at, look, pin, apply } = await openTrees();
    desk.write(`${tree}/doomed.js`, '');
    await pin('new', 'one', 'two');
    desk.write(`${tree}/index.js`, 'odd\n');
    desk.write(`${tree}/.hidden`, '');
    rmSync(at(tree, 'doomed.js'));
    chmodSync(at(tree, 'lib'), 0o700);
    const before = look('new', 'one', 'two');
    const names = [at(tree), 'changed  index.js', 'added    .hidden', 'removed  doomed.js', 'lib (mode 755 to 700)'];
    expectExit(await desk.lull('deploy', 'apply', 'pin.json'), 4, ...names);
    expectExit(await desk.lull('deploy', 'apply', 'pin.json', '--force'), 2);
    expect([look('new', 'one', 'two'), spares(desk)]).toEqual([before, []]);
    await pin('new', 'one', 'two');
    await apply();
    expect(look('one', 'two')).toEqual(look('new', 'new'));
  },
);

test('a link that now leads elsewhere is drift', async () => {
  const { desk, at, pin } = await openTrees();
  symlinkSync('one', at('link'));
  await pin('new', 'link');
  rmSync(at('link'));
  symlinkSync('two', at('link'));
  expectExit(await desk.lull('deploy', 'apply', 'pin.json'), 4, `${at('link')} (now leads to ${at('two')})`);
});

test('a rollback refuses a changed target and a changed saved tree', async () => {
  const { desk, at, look, pin, apply } = await openTrees();
  await pin('new', 'one', 'two');
  const { receipt, targets } = await apply();
  desk.write('two/mine.txt', 'my work');
  const before = look('one', 'two');
  expectExit(await desk.lull('deploy', 'rollback', receipt), 4, 'mine.txt');
  const verified = await desk.lull('deploy', 'verify', receipt, '--json');
  expect(JSON.parse(verified.stdout).drift).toEqual([
    { tree: at('two'), changes: [{ path: 'mine.txt', change: 'added' }] },
  ]);
  expect(look('one', 'two')).toEqual(before);

  rmSync(at('two/mine.txt'));
  rmSync(`${targets[1].saved}/own.js`);
  expectExit(await desk.lull('deploy', 'rollback', receipt), 4, 'saved trees', 'own.js');
  expect(look('one', 'two')).toEqual(look('new', 'new'));
  for (const name of ['7', 'pin.json', 'one'])
    expectExit(await desk.lull('deploy', 'rollback', name), 2, 'lull deploy list');
});

test('the canary runs in each installed target, with a throwaway home and no credentials', async () => {
  const { desk, at, pin } = await openTrees();
  await pin('new', 'one', 'two');
  const canary = `touch "$HOME/state"; { pwd; cat index.js; env; } >>${at('seen')}`;
  const env = { ANTHROPIC_API_KEY: 'secret', PI_CODING_AGENT_DIR: at('secret') };
  expectExit(
    await desk.run(process.execPath, [lullScript, 'deploy', 'apply', 'pin.json', '--canary', canary], { env }),
    0,
  );
  const seen = desk.read('seen');
  for (const name of ['one', 'two']) expect(seen).toContain(`${at(name)}\nnew\n`);
  expect(seen).not.toContain('secret');
  const folders = [...seen.matchAll(/^(?:HOME|XDG_\w+)=(.*)/gm)].map(([, path]) => path);
  expect(folders).toHaveLength(12);
  expect(folders.filter((path) => path.startsWith(desk.root) || existsSync(path))).toEqual([]);
});

test.each([
  [
    'fails in the second target',
    ['[ "$(basename "$PWD")" = one ] || { echo it is broken >&2; exit 7; }'],
    'it is broken',
  ],
  ['hangs', ['sleep 600', '--canary-timeout', '200ms'], 'did not end within 200 ms'],
  ['is interrupted', ['kill -INT $PPID; sleep 600'], 'Interrupted by SIGINT'],
])('a canary that %s rolls every target back, and the pin stays good', async (_, args, words) => {
  const { desk, look, pin, apply } = await openTrees();
  const before = look('one', 'two', 'three');
  await pin('new', 'one', 'two', 'three');
  expectExit(await desk.lull('deploy', 'apply', 'pin.json', '--canary', ...args), 1, words, 'as it was before');
  expect([look('one', 'two', 'three'), spares(desk), await desk.json('deploy', 'list')]).toEqual([before, [], []]);
  expect((await apply()).already).toBe(false);
});

test('an empty canary, or one with no time, is bad usage', async () => {
  const { desk, pin } = await openTrees();
  await pin('new', 'one');
  expectExit(await desk.lull('deploy', 'apply', 'pin.json', '--canary', ' '), 2, 'is empty');
  expectExit(await desk.lull('deploy', 'apply', 'pin.json', '--canary', 'true', '--canary-timeout', '0'), 2, 'longer');
  expect(desk.read('one/index.js')).toBe('old\n');
});

test('an edit to the new tree before it is verified rolls back, and is kept', async () => {
  const { desk, look, pin } = await openTrees();
  const before = look('one');
  await pin('new', 'one');
  const result = await desk.lull('deploy', 'apply', 'pin.json', '--canary', 'echo my work >mine.txt');
  expectExit(result, 1, 'added    mine.txt', `kept at ${spares(desk)[0]}`);
  expect([look('one'), readFileSync(`${spares(desk)[0]}/mine.txt`, 'utf8')]).toEqual([before, 'my work\n']);
});

test('of racing deployments to one target, one wins and the others see drift', async () => {
  const { desk, look } = await openTrees();
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) {
    desk.write(`${name}/index.js`, name);
    await desk.json('deploy', 'pin', name, 'one', '--out', `${name}.pin`);
  }
  const codes = (await Promise.all(names.map((name) => desk.lull('deploy', 'apply', `${name}.pin`)))).map(
    ({ exitCode }) => exitCode,
  );
  expect(codes.toSorted()).toEqual([0, 4, 4, 4]);
  expect(look('one')).toEqual(look(names[codes.indexOf(0)]));
});

test('a process that runs the old files is listed until it ends, and is left running', async () => {
  const { desk, at, pin, apply } = await openTrees();
  desk.write('one/serve.js', 'console.log("up"); setInterval(() => {}, 1000)');
  symlinkSync('one', at('link'));
  const server = desk.run(process.execPath, ['link/serve.js', '--token=secret']);
  onTestFinished(() => void server.kill());
  await new Promise((resolve) => server.stdout.once('data', resolve));
  await pin('new', 'one');
  expect((await apply()).oldCode).toEqual([
    { name: expect.not.stringContaining('secret'), pid: server.pid, reload: null },
  ]);
  expect((await desk.lull('deploy', 'verify', '1')).stdout).toContain(`pid ${server.pid}`);
  server.kill();
  await server;
  expect((await desk.json('deploy', 'verify', '1')).oldCode).toEqual([]);
});

test('a service that runs the old files is listed with its restart command, and is not restarted', async () => {
  const { desk, at, pin, apply } = await openTrees({ manager: true });
  desk.write('one/serve.sh', 'sleep 600; true');
  await desk.run('systemd-run', ['--user', '--unit=mine', '--service-type=exec', 'sh', at('one/serve.sh')]);
  const mainPid = async () => Number((await desk.systemctl('show', '-P', 'MainPID', 'mine.service')).stdout);
  const pid = await mainPid();
  await pin('new', 'one');
  expect((await apply()).oldCode).toEqual([
    { name: 'mine.service', pid, reload: 'systemctl --user restart mine.service' },
  ]);
  expect(await mainPid()).toBe(pid);
});

test('pruning leaves the newest saved trees, the edited ones and every receipt', async () => {
  const { desk, pin, apply } = await openTrees();
  const saved = [];
  for (const version of ['1', '2', '3']) {
    desk.write('new/index.js', version);
    await pin('new', 'one');
    saved.push((await apply()).targets[0].saved);
  }
  mkdirSync(`${saved[0]}/mine`);
  expect(await desk.json('deploy', 'prune', '--keep', '1')).toEqual({ removed: [saved[1]], edited: [saved[0]] });
  await desk.json('deploy', 'rollback', '3');
  expectExit(await desk.lull('deploy', 'rollback', '2'), 4, 'pruned');
  expect(desk.read('one/index.js')).toBe('2');
});

test('without perl, the error says so and nothing changes', async () => {
  const { desk, at, look, pin } = await openTrees();
  await pin('new', 'one');
  const before = look('one');
  expectExit(
    await desk.run(process.execPath, [lullScript, 'deploy', 'apply', 'pin.json'], { env: { PATH: at('none') } }),
    1,
    'Install perl',
  );
  expect(look('one')).toEqual(before);
});

test('any tree replaces any other exactly, and a rollback brings that back exactly', async () => {
  const { desk, at } = await openTrees();
  const name = fc.constantFrom(
    'a',
    'A',
    '10',
    '-e',
    '__proto__',
    'with space',
    'line\nbreak',
    '$x"\\',
    'é',
    'e\u0301',
    '😀',
  );
  const { folder } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 3 },
      fc.record({ text: fc.string(), mode: fc.constantFrom(0o644, 0o400, 0o4755) }),
      fc.record({ link: name }),
      tie('folder'),
    ),
    folder: fc.record({
      holds: fc.uniqueArray(fc.tuple(name, tie('node')), { selector: ([key]) => key, maxLength: 4 }),
      mode: fc.constantFrom(0o755, 0o555, 0o2770),
    }),
  }));
  const make = (path, { link, text, holds, mode }) => {
    if (link) return symlinkSync(link, at(path));
    if (holds) mkdirSync(at(path));
    else desk.write(path, text);
    for (const [key, node] of holds ?? []) make(`${path}/${key}`, node);
    chmodSync(at(path), mode);
  };
  const property = fc.asyncProperty(folder, folder, name, async (from, to, target) => {
    mkdirSync(at('case'));
    make('case/source', from);
    make(`case/${target}`, to);
    const [source, path] = [at('case/source'), at('case', target)];
    const before = snapshot(path);
    await pinDeployment(desk.context, { source, targets: [path], out: at('pin.json') });
    const { receipt } = await applyDeployment(desk.context, at('pin.json'));
    expect(snapshot(path)).toEqual(snapshot(source));
    await rollbackDeployment(desk.context, receipt);
    expect(snapshot(path)).toEqual(before);
  });
  await fc.assert(
    property.afterEach(() => [at('case'), ...spares(desk)].forEach(removeTree)),
    { numRuns: 40 },
  );
});
