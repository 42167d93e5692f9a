import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { applyDeployment, listDeployments, pinDeployment, rollbackDeployment } from '../../src/deploy/deploy.ts';
import { lullScript } from '../support/desk.ts';
import { expectExit, oldFiles, openTrees, snapshot, spares, writeTree } from './support.ts';

const targets = ['one', 'two', 'three'];
const slow = { timeout: 600_000 };

/** Leaves every target swapped, with no receipt. */
function killInCanary(desk) {
  const args = [lullScript, 'deploy', 'apply', 'pin.json', '--canary', 'kill -KILL $PPID'];
  return desk.run(process.execPath, args, { env: { TMPDIR: desk.root } });
}

/** Two targets that exist and one that does not, which `reset` puts back and pins. */
async function openFaults() {
  const trees = await openTrees();
  const { desk, at, look } = trees;
  const reset = async () => {
    for (const name of [...targets, '.local']) rmSync(at(name), { recursive: true, force: true });
    for (const name of ['one', 'two']) writeTree(desk, name, { ...oldFiles, name });
    await pinDeployment(desk.context, {
      source: at('new'),
      targets: targets.map((name) => at(name)),
      out: at('pin.json'),
    });
  };
  // With no runtime folder, the launcher's code cache adds no steps.
  const faulty = (FAULT, step, ...args) =>
    desk.run(process.execPath, ['--require', join(import.meta.dirname, 'fault.cjs'), lullScript, 'deploy', ...args], {
      env: { FAULT, FAULT_STEP: String(step), XDG_RUNTIME_DIR: '', TMPDIR: desk.root },
    });
  await reset();
  const [allOld, allNew] = [look(...targets), look('new', 'new', 'new')];
  const expectWhole = () => {
    for (const [index, tree] of look(...targets).entries()) expect([allOld[index], allNew[index]]).toContainEqual(tree);
  };
  /** Calls `check` after a fault at each step of the command in turn, and returns the number of steps. */
  const atEachStep = async (fault, args, prepare, check) => {
    for (let step = 1; ; step++) {
      await reset();
      await prepare();
      const result = await faulty(fault, step, ...args);
      if (!result.stderr.includes('fault at')) return step - 1;
      await check(result);
    }
  };
  const apply = () => applyDeployment(desk.context, at('pin.json'));
  return { ...trees, apply, allOld, allNew, expectWhole, atEachStep };
}

test('a kill at each step of a deployment leaves whole trees, and running it again makes all new', slow, async () => {
  const { desk, look, apply, allOld, allNew, expectWhole, atEachStep } = await openFaults();
  let mixed = 0;
  const steps = await atEachStep(
    'kill',
    ['apply', 'pin.json'],
    () => {},
    async ({ signal }) => {
      expect(signal).toBe('SIGKILL');
      expectWhole();
      if (desk.read('one/index.js') !== desk.read('two/index.js')) mixed++;
      const { receipt } = await apply();
      expect([look(...targets), spares(desk).length, listDeployments(desk.context).length]).toEqual([allNew, 2, 1]);
      await rollbackDeployment(desk.context, receipt);
      expect(look(...targets)).toEqual(allOld);
    },
  );
  expect(steps).toBeGreaterThan(40);
  expect(mixed).toBeGreaterThan(0);
});

test('a kill at each step of a rollback leaves whole trees, and running it again makes all old', slow, async () => {
  const { desk, look, apply, allOld, expectWhole, atEachStep } = await openFaults();
  const steps = await atEachStep('kill', ['rollback', '1'], apply, async () => {
    expectWhole();
    await rollbackDeployment(desk.context, '1');
    expect([look(...targets), listDeployments(desk.context).length]).toEqual([allOld, 2]);
  });
  expect(steps).toBeGreaterThan(15);
});

test('a kill at each step of the repair after a kill still ends with all old', slow, async () => {
  const { desk, at, look, allOld, expectWhole, atEachStep } = await openFaults();
  const steps = await atEachStep(
    'kill',
    ['prune'],
    () => killInCanary(desk),
    async () => {
      expectWhole();
      await pinDeployment(desk.context, { source: at('new'), targets: [at('one')], out: at('other.json') });
      expect([look(...targets), spares(desk)]).toEqual([allOld, []]);
    },
  );
  expect(steps).toBeGreaterThan(15);
});

test('a disk that fills up at any step leaves all old, with nothing staged', slow, async () => {
  const { desk, look, allOld, atEachStep } = await openFaults();
  const steps = await atEachStep(
    'full',
    ['apply', 'pin.json'],
    () => {},
    (result) => {
      expectExit(result, 1, 'no space left');
      expect([look(...targets), spares(desk), listDeployments(desk.context)]).toEqual([allOld, [], []]);
    },
  );
  expect(steps).toBeGreaterThan(15);
});

test('an edit to a target at any step of a deployment is never lost', slow, async () => {
  const { desk, at, look, allNew, atEachStep } = await openFaults();
  const exitCodes = new Set();
  await atEachStep(
    'echo my work >one/mine.txt',
    ['apply', 'pin.json'],
    () => {},
    ({ exitCode, stderr }) => {
      exitCodes.add(exitCode);
      const place = /kept at (\S*)\. /.exec(stderr)?.[1] ?? at('one');
      expect(readFileSync(join(place, 'mine.txt'), 'utf8')).toBe('my work\n');
      if (exitCode === 0) expect(look('two', 'three')).toEqual(allNew.slice(1));
      else expect(targets.map((name) => desk.read(`${name}/index.js`))).toEqual(['old\n', 'old\n', undefined]);
    },
  );
  expect([...exitCodes].sort()).toEqual([0, 1, 4]);
});

test('an edit made after a kill is kept, and the next command says where', async () => {
  const { desk, look, pin } = await openTrees();
  const before = look('one');
  await pin('new', 'one');
  await killInCanary(desk);
  desk.write('one/mine.txt', 'my work');
  const [edited] = look('one');
  const result = await desk.lull('deploy', 'apply', 'pin.json');
  expectExit(result, 1, 'cut short', `kept at ${spares(desk)[0]}`);
  expect([look('one'), spares(desk).map(snapshot)]).toEqual([before, [edited]]);
});

test('a target whose saved tree was removed after a kill is not left empty', async () => {
  const { desk, look, pin } = await openTrees();
  const [two] = look('two');
  await pin('new', 'one', 'two');
  await killInCanary(desk);
  const savedOne = spares(desk).find((path) => !existsSync(join(path, 'own.js')));
  rmSync(savedOne, { recursive: true });
  expectExit(await desk.lull('deploy', 'apply', 'pin.json'), 1, 'one keeps the new files', 'Every other target');
  expect(look('one', 'two')).toEqual([...look('new'), two]);
});

test('a swap that outlives a killed lull is waited for, and undone', async () => {
  const { desk, at, look, pin } = await openTrees();
  const before = look('one', 'two');
  await pin('new', 'one', 'two');
  const late = `case $2 in *ARGV*) kill -KILL $PPID; until [ -e '${at('go')}' ] || [ ! -d '${desk.home}' ]; do sleep 0.05; done; esac`;
  desk.write('late/perl', `#!/bin/sh\n${late}\nexec /usr/bin/perl "$@"\n`, 0o755);
  const env = { PATH: `${at('late')}:${desk.env.PATH}` };
  await desk.run(process.execPath, [lullScript, 'deploy', 'apply', 'pin.json'], { env });
  const next = desk.lull('deploy', 'prune');
  await once(next.stderr, 'data');
  desk.write('go', '');
  expectExit(await next, 0, 'Waiting for another deployment', 'has been undone');
  expect([look('one', 'two'), spares(desk)]).toEqual([before, []]);
});

/** Runs a script as the owner of a private mount namespace, with `lull` as a function. */
function withMounts(desk, script) {
  const prologue =
    'node=$1 script=$2; lull() { "$node" "$script" "$@"; }; mkdir disk; mount -t tmpfs -o size=512k tmpfs disk';
  const options = process.getuid() === 0 ? ['--mount'] : ['--mount', '--map-root-user'];
  return desk.run('unshare', [...options, 'sh', '-ec', `${prologue}\n${script}`, 'sh', process.execPath, lullScript]);
}

test('a really full disk under the second target changes neither, and the pin works once there is room', async () => {
  const { desk } = await openTrees();
  desk.write('new/large', 'x'.repeat(300_000));
  const result = await withMounts(
    desk,
    `cp -a two disk/two; cp -a one was; head -c 300000 /dev/zero >disk/filler
    lull deploy pin new one disk/two --out pin.json >/dev/null
    lull deploy apply pin.json || echo "exit $?"
    diff -r was one; diff -r two disk/two; ls -A disk
    rm disk/filler; lull deploy apply pin.json >/dev/null; diff -r new one; diff -r new disk/two
    cat /dev/zero >disk/filler 2>/dev/null || lull deploy rollback 1 >/dev/null
    diff -r was one; diff -r two disk/two`,
  );
  expectExit(result, 0, 'no space left on device', 'Make room in');
  expect(result.stdout.split('\n')).toEqual(['exit 1', 'filler', 'two']);
});

test('a state disk that fills up before the receipt is written undoes the swap', async () => {
  const { desk, look } = await openTrees();
  const before = look('one', 'two');
  const result = await withMounts(
    desk,
    `export XDG_STATE_HOME=$PWD/disk; lull deploy pin new one two --out pin.json
    lull deploy apply pin.json --canary "cat /dev/zero >>$PWD/disk/filler; true"`,
  );
  expectExit(result, 1, 'Cannot write the receipt', 'as it was before');
  expect(look('one', 'two')).toEqual(before);
  expect(readdirSync(desk.home).filter((name) => name.startsWith('.lull'))).toEqual([]);
});

test('a target that is a mount point, or holds one, is refused in plain words', async () => {
  const { desk, look } = await openTrees();
  const before = look('one');
  const swap = 'lull deploy pin new one disk --out pin.json; lull deploy apply pin.json';
  expectExit(await withMounts(desk, swap), 1, 'must not be a mount point', 'as it was before');
  expect(look('one')).toEqual(before);
  rmSync(join(desk.home, 'disk'), { recursive: true });
  expectExit(
    await withMounts(desk, 'mount --bind disk one/lib; lull deploy pin new one --out pin.json'),
    1,
    'one/lib: another file system',
  );
});

/** Runs `lull deploy` bound by file modes, also as root. */
function unprivileged(desk, ...args) {
  const drop = process.getuid() === 0 ? ['--bounding-set=-all', '--inh-caps=-all'] : [];
  return desk.run('setpriv', [...drop, process.execPath, lullScript, 'deploy', ...args]);
}

test.each(['new', 'two'])('an unreadable subtree in %s is named, and nothing changes', async (tree) => {
  const { desk, at, look, pin } = await openTrees();
  await pin('new', 'one', 'two');
  const before = look('new', 'one', 'two', 'pin.json');
  chmodSync(at(tree, 'lib'), 0);
  expectExit(
    await unprivileged(desk, 'pin', 'new', 'one', 'two', '--out', 'pin.json'),
    1,
    `${at(tree, 'lib')}: EACCES`,
  );
  expectExit(await unprivileged(desk, 'apply', 'pin.json'), 4, at(tree), 'lib (EACCES');
  chmodSync(at(tree, 'lib'), 0o755);
  expect([look('new', 'one', 'two', 'pin.json'), spares(desk)]).toEqual([before, []]);
});

test('a second target in a folder that cannot be written to puts the first back', async () => {
  const { desk, at, look, pin } = await openTrees();
  writeTree(desk, 'closed/two', oldFiles);
  await pin('new', 'one', 'closed/two');
  const before = look('one', 'closed');
  chmodSync(at('closed'), 0o555);
  expectExit(await unprivileged(desk, 'apply', 'pin.json'), 1, 'Permission denied', 'as it was before');
  chmodSync(at('closed'), 0o755);
  expect([look('one', 'closed'), spares(desk)]).toEqual([before, []]);
});

test('read-only trees are deployed, rolled back and pruned by their owner', async () => {
  const { desk, look, pin } = await openTrees();
  await desk.run('chmod', ['-R', 'a-w', 'new', 'one']);
  const before = look('one');
  await pin('new', 'one');
  expectExit(await unprivileged(desk, 'apply', 'pin.json'), 0);
  expect(look('one')).toEqual(look('new'));
  expectExit(await unprivileged(desk, 'rollback', '1'), 0);
  expectExit(await unprivileged(desk, 'prune', '--keep', '0'), 0);
  expect([look('one'), readdirSync(desk.home).filter((name) => name.startsWith('.lull'))]).toEqual([before, []]);
  await desk.run('chmod', ['-R', 'u+w', 'new', 'one']);
});
