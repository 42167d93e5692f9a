import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import {
  adoptedConfig,
  eventsOf,
  managerPid,
  pidOf,
  replaceManager,
  startAdopted,
  storedReceipts,
  untilUnitsGone,
} from '../support/adopted.ts';
import { openDesk } from '../support/desk.ts';
import {
  commitAndReport,
  fileNote,
  openFactory,
  promptsOf,
  release,
  sourceOf,
  untilNote,
  untilReleased,
  untilState,
} from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';

const asRoot = (file, ...args) => (process.getuid() === 0 ? [file, args] : ['sudo', [file, ...args]]);
const countedPurge = '[stop]\npurge = echo "purge ran" >>"$HOME/events"';

test('a session that died with the machine gets its one receipt and its purge before the next opens', async () => {
  const desk = await startAdopted({ extra: countedPurge });
  await desk.json('mail', 'send', 'operator', 'Old');
  await desk.reboot();
  expect((await desk.systemctl('start', 'lull.target')).exitCode).toBe(0);
  const audit = await desk.json('audit');
  expect(audit).toMatchObject([
    { kind: 'start' },
    { reason: 'crash', mailPurged: 1, session: audit[0].session },
    { kind: 'start' },
  ]);
  expect(eventsOf(desk, 'purge')).toEqual(['ran']);
});

test('what a killed manager left running is ended before the crash gets its receipt', async () => {
  const desk = await startAdopted();
  await desk.json('mail', 'send', 'operator', 'Old');
  await replaceManager(desk);
  expect(await desk.status()).toMatchObject({ state: 'off', mail: 0, last: { reason: 'crash' } });
  expect(desk.factoryProcesses()).toEqual([]);
});

test('a logout stops the factory with its receipt', async () => {
  const desk = await startAdopted();
  await desk.systemctl('exit');
  await expect.poll(() => managerPid(desk)).toBeNaN();
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'forced' }]);
});

test('a receipt whose writer is killed follows with no second command', async () => {
  const killing = '[stop]\npurge = [ -e "$HOME/killed" ] || { touch "$HOME/killed"; kill -9 $PPID; }';
  const desk = await startAdopted({ extra: killing });
  await desk.systemctl('stop', 'lull.target');
  await expect.poll(() => storedReceipts(desk)).toMatchObject([{ reason: 'forced', purge: { ok: true } }]);
  await untilUnitsGone(desk);
});

async function expectReceiptToFollow(desk, repair, receipts = () => storedReceipts(desk)) {
  expect(await desk.json('stop', '--force')).toMatchObject({
    state: 'off',
    receipt: null,
    receiptOwed: expect.any(String),
  });
  expect(eventsOf(desk, 'term')).toHaveLength(5);
  await repair();
  await expect.poll(receipts).toMatchObject([{ reason: 'forced', mailPurged: 1 }]);
  await untilUnitsGone(desk);
  expect(eventsOf(desk, 'purge')).toEqual(['ran']);
}

test('a forced stop works with the catalog locked, and the receipt and purge follow once', async () => {
  const desk = await startAdopted({ extra: countedPurge });
  await desk.json('mail', 'send', 'operator', 'Old');
  const database = new Database(join(desk.paths.catalog, 'catalog.db'));
  database.exec('begin exclusive');
  await expectReceiptToFollow(desk, () => database.close());
});

test('with the catalog unreachable, evidence is unknown and only a forced stop works', async () => {
  const server = await startPostgres();
  const desk = await startAdopted({ extra: `${countedPurge}\n[catalog]\nurl = ${server.url}` });
  await desk.json('mail', 'send', 'operator', 'Old');
  await server.stop();
  expect(sourceOf(await desk.status(), 'queue').verdict).toBe('unknown');
  expect((await desk.lull('stop')).exitCode).toBe(4);
  await expectReceiptToFollow(
    desk,
    () => server.start(),
    () => desk.receipts(),
  );
});

test('a forced stop works on a full disk', async () => {
  const desk = await openDesk({ manager: false, config: adoptedConfig({ extra: countedPurge }) });
  const { stateHome } = desk.paths;
  mkdirSync(stateHome, { recursive: true });
  await desk.run(...asRoot('mount', '-t', 'tmpfs', '-o', 'size=4m', 'tmpfs', stateHome), { reject: true });
  onTestFinished(() => desk.run(...asRoot('umount', '--lazy', stateHome)));
  await desk.boot();
  await desk.json('install');
  await desk.json('start');
  await expect.poll(() => eventsOf(desk, 'start')).toHaveLength(5);
  await desk.json('mail', 'send', 'operator', 'Old');
  expect(() => writeFileSync(join(stateHome, 'filler'), Buffer.alloc(2 ** 23))).toThrow(/ENOSPC/);
  await expectReceiptToFollow(desk, () => rmSync(join(stateHome, 'filler')));
});

test('a forced stop works with lull.ini broken, and status says that the file has changed', async () => {
  const desk = await startAdopted();
  desk.configure('[idle\n\0');
  expect(await desk.status()).toMatchObject({ state: 'grace', configChanged: true });
  expect(await desk.json('stop', '--force')).toMatchObject({ receipt: { reason: 'forced' } });
  expect((await desk.lull('start')).exitCode).toBe(2);
  expect((await desk.lull('stop', '--force')).exitCode).toBe(0);
});

test('a crashed service restarts alone, and one that gave up shows its reason', async () => {
  const desk = await startAdopted({ services: { refinery: 'exit 9' } });
  process.kill(await pidOf(desk, 'lull-broker.service'), 'SIGKILL');
  await expect
    .poll(() => eventsOf(desk, 'start').toSorted())
    .toEqual(['broker', 'broker', 'dispatcher', 'esps', 'seat-keeper']);
  const refinery = async () => (await desk.status()).units.find(({ name }) => name === 'lull-refinery.service');
  await expect
    .poll(refinery)
    .toMatchObject({ active: 'failed', reason: expect.stringMatching(/gave up.*exit code 9/) });
  expect((await desk.lull('status')).stdout).toContain('lull-refinery.service gave up');
});

test('an idle watch that is killed or stopped comes back, and still stops the factory', async () => {
  const desk = await startAdopted({ grace: '1s', extra: '[probe.gate]\ncommand = test ! -e "$HOME/released"' });
  process.kill(await pidOf(desk, 'lull-idle-watch.service'), 'SIGKILL');
  await desk.systemctl('stop', 'lull-idle-watch.service');
  release(desk);
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'idle' }]);
});

test('an idle watch that cannot stay up takes the factory down', async () => {
  const desk = await openDesk({ config: adoptedConfig() });
  desk.write(
    '.config/systemd/user/lull-idle-watch.service.d/broken.conf',
    '[Service]\nExecStart=\nExecStart=/bin/false\n',
  );
  await desk.systemctl('daemon-reload');
  await desk.json('start');
  await untilUnitsGone(desk);
  expect(await storedReceipts(desk)).toMatchObject([{ reason: 'crash' }]);
});

test('a running turn lives on while every service is restarted and killed', async () => {
  const desk = await openFactory({ agent: `${untilReleased}\n${commitAndReport}` });
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  for (const name of ['esps', 'broker', 'dispatcher', 'refinery', 'seat-keeper', 'idle-watch']) {
    await desk.systemctl('restart', `lull-${name}.service`);
    await desk.systemctl('kill', '--signal=KILL', `lull-${name}.service`);
  }
  release(desk);
  await untilNote(desk, 'als-1', 'merged');
  expect(promptsOf(desk)).toHaveLength(1);
});

test('the seat keeper reclaims a dead turn, whose mail is unconfirmed and not sent again', async () => {
  const desk = await openFactory({ agent: `grep -q Ping "$PROMPT" && ${untilReleased}\nlull report wait` });
  await fileNote(desk);
  await desk.json('start');
  await untilState(desk, 'grace');
  await desk.json('mail', 'send', 'builder-1', 'Ping');
  await expect.poll(() => promptsOf(desk)).toHaveLength(2);
  await desk.systemctl('kill', '--signal=KILL', 'lull-turn-2.service');
  await untilState(desk, 'grace');
  expect(await desk.json('mail', 'list')).toMatchObject([{ state: 'unconfirmed' }]);
  expect(promptsOf(desk)).toHaveLength(2);
  expect((await desk.json('goal', 'show', 'als-1')).history.at(-1).kind).toBe('turn unconfirmed');
});

test('work for a service that is down is unknown, and is taken up when it is back', async () => {
  const desk = await openFactory();
  await desk.json('start');
  await desk.systemctl('stop', 'lull-dispatcher.service');
  await fileNote(desk);
  expect(sourceOf(await desk.status(), 'queue')).toMatchObject({
    verdict: 'unknown',
    items: [{ detail: expect.stringContaining('not running') }],
  });
  await desk.systemctl('start', 'lull-dispatcher.service');
  await untilNote(desk, 'als-1', 'merged');
});

test("a power cut while a worktree is made leaves the person's repository whole, and the note is merged later", async () => {
  const desk = await openFactory();
  const repository = join(desk.home, 'als');
  desk.write('als/.git/info/attributes', '* filter=slow\n');
  await desk.git(repository, 'config', 'filter.slow.smudge', `touch "$HOME/adding"; ${untilReleased}; cat`);
  await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => desk.read('adding')).toBe('');
  await desk.reboot();
  // As git has it a moment earlier.
  desk.write('als/.git/worktrees/als-1/HEAD', `${'0'.repeat(40)}\n`);
  expect(await desk.status()).toMatchObject({ last: { reason: 'crash' } });
  expect(await desk.git(repository, 'log', '--all', '--format=%s')).toBe('Begin');
  release(desk);
  await desk.json('start');
  await untilNote(desk, 'als-1', 'merged');
});
