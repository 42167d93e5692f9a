import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { stageTree } from '../../src/install/stage.ts';
import { openDesk } from '../support/desk.ts';
import {
  commitAndReport,
  fileNote,
  openFactory,
  promptsOf,
  release,
  untilNote,
  untilReleased,
  untilState,
} from '../support/factory.ts';
import { expectExit, snapshot, spares } from './support.ts';

vi.setConfig({ testTimeout: 300_000 });

/** A package of lull that `edit` has changed. */
function build(desk, name, edit = (_dist) => {}) {
  const folder = join(desk.root, name);
  stageTree(folder);
  edit(join(folder, 'dist'));
  return folder;
}

const installSh = (desk, folder, ...args) => desk.run(join(folder, 'install.sh'), args);
const installed = (desk) => join(desk.home, '.local/lib/lull');
const ownBundles = (dist) => readdirSync(dist).filter((name) => /^(?!vendor-|lull\.).*\.cjs$/.test(name));

/** Makes each of lull's own bundles write down the process that loads it. */
function markBundles(desk, dist) {
  const mark = `require('node:fs').appendFileSync(${JSON.stringify(desk.write('loaded', ''))}, process.pid + '\\n');`;
  for (const name of ownBundles(dist)) {
    const text = readFileSync(join(dist, name), 'utf8');
    // The digest in the first line names the bundle's code cache.
    writeFileSync(join(dist, name), `//new${text.slice(2)}\n;${mark}\n`);
  }
}

test('an upgrade under a running factory prompts and restarts nothing, and the old processes go on', async () => {
  const desk = await openFactory({
    seats: 2,
    agent: `if [ "$LULL_NOTE" = als-1 ] && ! grep -q 'Go on' "$PROMPT"; then exec lull report wait 'Needs a decision'; fi
${untilReleased}; ${commitAndReport}`,
  });
  const lull = async (...args) => {
    const result = await desk.run(join(desk.home, '.local/bin/lull'), [...args, '--json']);
    expectExit(result, 0);
    return JSON.parse(result.stdout);
  };
  const services = async () => {
    const { units } = await lull('status');
    const names = units.map(({ name }) => name).filter((name) => !/^lull-(turn|gate|setup)-/.test(name));
    return (await desk.systemctl('show', '--property=Id,MainPID,InvocationID,NRestarts,ActiveState', ...names)).stdout;
  };
  expectExit(await installSh(desk, build(desk, 'old')), 0);
  await fileNote(desk, 'One that waits');
  const { session } = await lull('start');
  await untilState(desk, 'grace');
  await fileNote(desk, 'One that is at work');
  await expect.poll(() => promptsOf(desk).length).toBe(2);
  const standing = async () => [
    await services(),
    await lull('goal', 'show', 'als-1'),
    desk.read('.config/lull/lull.ini'),
  ];
  const before = await standing();
  expect(before[1].state).toBe('waiting');

  const next = build(desk, 'new', (dist) => markBundles(desk, dist));
  appendFileSync(join(next, 'units/lull-esps.service'), '# A unit that differs makes the manager read it again.\n');
  const upgrade = await installSh(desk, next);
  expectExit(upgrade, 0);
  for (const words of [
    'deployed and verified',
    '0 model calls',
    'lull-esps.service',
    'lull stop --drain && lull start',
  ])
    expect(upgrade.stdout).toContain(words);
  expect(snapshot(installed(desk))).toEqual(snapshot(next));
  expect([await standing(), promptsOf(desk).length, (await lull('status')).prompts]).toEqual([before, 2, 2]);
  const { oldCode } = await lull('deploy', 'verify', '2');
  const parts = ['broker', 'dispatcher', 'esps', 'idle-watch', 'refinery', 'seat-keeper', 'turn-2'];
  expect(oldCode.map(({ name }) => name).sort()).toEqual(parts.map((part) => `lull-${part}.service`));

  // The old turn reports through the new lull, and the old services gate, land, dispatch and prompt.
  release(desk);
  await untilNote(desk, 'als-2', 'merged');
  await fileNote(desk, 'One that comes after');
  await untilNote(desk, 'als-3', 'merged');
  expect(await standing()).toEqual(before);
  await lull('goal', 'resume', 'als-1', 'Go on');
  await untilNote(desk, 'als-1', 'merged');
  await untilState(desk, 'grace');
  expect([await services(), promptsOf(desk).length]).toEqual([before[0], 4]);

  await lull('stop');
  expect(await desk.receipts()).toMatchObject([{ session: session.id, reason: 'manual', mergedCount: 3 }]);
  expect([desk.factoryProcesses(), (await lull('deploy', 'verify', '2')).oldCode]).toEqual([[], []]);
  const ranNewCode = desk.read('loaded').trim().split('\n').map(Number);
  expect(ranNewCode.length).toBeGreaterThan(5);
  expect(oldCode.filter(({ pid }) => ranNewCode.includes(pid))).toEqual([]);
});

test('a factory whose lull was upgraded and rolled back still stops by itself, and an upgrade leaves it off', async () => {
  const desk = await openFactory({ grace: '500ms', agent: `${untilReleased}; lull report wait` });
  expectExit(await installSh(desk, build(desk, 'old')), 0);
  const old = snapshot(installed(desk));
  await fileNote(desk);
  expectExit(await desk.run(join(desk.home, '.local/bin/lull'), ['start']), 0);
  const next = build(desk, 'new', (dist) => markBundles(desk, dist));
  expectExit(await installSh(desk, next), 0);
  expectExit(await desk.run(join(desk.home, '.local/bin/lull'), ['deploy', 'rollback', '2']), 0);
  expect(snapshot(installed(desk))).toEqual(old);
  release(desk);
  await desk.untilOff();

  expectExit(await installSh(desk, next), 0);
  expect([(await desk.status()).state, desk.factoryProcesses(), promptsOf(desk).length]).toEqual(['off', [], 1]);
  expect(await desk.receipts()).toMatchObject([{ reason: 'idle' }]);
});

test("lull's own canary rolls back a build that does not load, calls a model or changes state", async () => {
  const desk = await openDesk({ manager: false });
  expectExit(await installSh(desk, build(desk, 'old')), 0);
  const before = snapshot(installed(desk));
  const extension = (body) => (dist) =>
    writeFileSync(join(dist, 'pi-extension.js'), `import fs from 'node:fs'; export default (pi) => { ${body} }`);
  const cutShort = (file) => writeFileSync(file, readFileSync(file).subarray(0, 2000));
  for (const [edit, words] of [
    [(dist) => rmSync(join(dist, 'lull.cjs')), 'Cannot find module'],
    [(dist) => cutShort(join(dist, 'internal-job.cjs')), 'SyntaxError'],
    [(dist) => rmSync(join(dist, '../node_modules/better-sqlite3/build'), { recursive: true }), 'better_sqlite3.node'],
    [(dist) => rmSync(join(dist, 'pi-extension.js')), 'pi-extension.js'],
    [extension("pi.on('session_start', () => pi.sendUserMessage('Go on'))"), 'used sendUserMessage'],
    [extension("try { fetch('http://model.invalid') } catch {}"), 'used a connection'],
    [extension("fs.writeFileSync(process.env.HOME + '/goals.json', '')"), 'added    goals.json'],
  ]) {
    const candidate = build(desk, 'new', edit);
    await desk.json('deploy', 'pin', candidate, installed(desk), '--out', 'pin.json');
    const result = await desk.lull('deploy', 'apply', 'pin.json');
    expectExit(result, 1, words, 'as it was before');
    expect(result.stderr.length).toBeLessThan(5000);
    expect(snapshot(installed(desk))).toEqual(before);
    rmSync(candidate, { recursive: true });
  }
});

test('install.sh refuses to replace an edited lull, and keeps three earlier versions', async () => {
  const desk = await openDesk({ manager: false });
  const folder = build(desk, 'download');
  const upgrade = (version) => {
    writeFileSync(join(folder, 'README.md'), version);
    return installSh(desk, folder);
  };
  for (const version of '12345') expectExit(await upgrade(version), 0);
  expect(
    spares(desk)
      .map((tree) => readFileSync(join(tree, 'README.md'), 'utf8'))
      .sort(),
  ).toEqual(['2', '3', '4']);
  desk.write('.local/lib/lull/mine.txt', 'my work');
  expectExit(await upgrade('6'), 4, 'added    mine.txt');
  expect([desk.read('.local/lib/lull/mine.txt'), desk.read('.local/lib/lull/README.md')]).toEqual(['my work', '5']);
});
