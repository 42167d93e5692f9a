import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sendMail } from '../../src/mail/mail.ts';
import { packageRoot } from '../../src/self.ts';
import { lullScript, openDesk } from '../support/desk.ts';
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

test('three notes on two seats merge with evidence, and the factory then stops itself, once and clean', async () => {
  const desk = await openFactory({
    seats: 2,
    grace: '3s',
    agent: `${untilReleased}\n${commitAndReport}`,
    gate: 'ls als-*.txt',
    homeName: 'a b%h$x',
  });
  const first = await fileNote(desk, 'First');
  await fileNote(desk, 'Second');
  expect(await fileNote(desk, 'Third', '--after', first.id)).toMatchObject({
    id: 'als-3',
    tool: 'als',
    state: 'blocked',
    bead: null,
  });
  await desk.json('start');
  for (let count = 0; count < 1914; count++) await sendMail(desk.context, 'operator', `Mail ${count}`);
  expect(await desk.status()).toMatchObject({ state: 'running', mail: 1914 });
  release(desk);
  await desk.untilOff();

  for (const id of ['als-1', 'als-2', 'als-3']) {
    const note = await desk.json('note', 'show', id);
    expect(note.state).toBe('merged');
    expect(note.gates.at(-1)).toMatchObject({ command: 'ls als-*.txt', exit: 0, output: expect.stringContaining(id) });
    expect(desk.read(`als/${id}.txt`)).toBe(`${id}\n`);
  }
  const [receipt, ...others] = await desk.receipts();
  expect(others).toEqual([]);
  expect(receipt).toMatchObject({ reason: 'idle', mailPurged: 1914, prompts: 3, mergedCount: 3 });
  expect(receipt.evidence.map(({ verdict }) => verdict)).toEqual(Array(6).fill('clear'));
  expect(receipt.units.map(({ active, processes }) => [active, processes])).toEqual(Array(6).fill(['inactive', 0]));
  expect(desk.factoryProcesses()).toEqual([]);

  const morning = await desk.lull('status');
  expect(morning.exitCode).toBe(3);
  expect(morning.stdout).toMatch(/stopped itself[\s\S]*1,914 mails purged[\s\S]*Merged \(3\)/);
  await desk.json('start');
  expect(await desk.json('mail', 'list')).toEqual([]);
});

test('an empty queue gets no prompt, and is off after the grace period', async () => {
  const desk = await openFactory({ grace: '2s' });
  await desk.json('start');
  await desk.untilOff();
  const [receipt] = await desk.receipts();
  expect(receipt).toMatchObject({ reason: 'idle', prompts: 0, tokens: 0 });
  expect(Date.parse(receipt.at) - Date.parse(receipt.startedAt)).toBeGreaterThanOrEqual(2000);
  expect(promptsOf(desk)).toEqual([]);
});

async function expectBlockedBy(desk, source, id) {
  await expect.poll(async () => sourceOf(await desk.status(), source).items.map((item) => item.id)).toContain(id);
  const dryRun = await desk.lull('stop', '--dry-run', '--json');
  expect(dryRun.exitCode).toBe(4);
  expect(JSON.parse(dryRun.stdout)).toMatchObject({ wouldStop: false, objection: expect.stringContaining(id) });
  expect(await desk.lull('stop')).toMatchObject({ exitCode: 4, stderr: expect.stringContaining(id) });
  expect((await desk.status()).state).toBe('running');
}

test('a claimed run, a ready note, a running turn and a running gate each block the stop, and are named', async () => {
  const waitFor = (name) => `until [ -e "$HOME/${name}" ]; do sleep 0.05; done`;
  const desk = await openFactory({
    tool: `setup = ${waitFor('staged')}`,
    agent: `${waitFor('worked')}\n${commitAndReport}`,
    gate: waitFor('gated'),
  });
  await desk.json('start');
  await fileNote(desk);
  await expectBlockedBy(desk, 'runs', 'als-1');
  await fileNote(desk);
  await expectBlockedBy(desk, 'queue', 'als-2');
  await desk.json('note', 'close', 'als-2');
  desk.write('staged', '');
  await expectBlockedBy(desk, 'agents', 'builder-1');
  desk.write('worked', '');
  await expectBlockedBy(desk, 'refinery', 'als-1');
  desk.write('gated', '');
  await untilState(desk, 'grace');
  expect(await desk.lull('stop', '--if-idle')).toMatchObject({ exitCode: 4, stderr: expect.stringContaining('grace') });
  expect(await desk.json('stop', '--dry-run')).toMatchObject({ wouldStop: true });
  expect(await desk.json('stop')).toMatchObject({ receipt: { reason: 'manual', mergedCount: 1 } });
});

test('a hold blocks the stop for as long as its command lives, and passes its exit code on', async () => {
  const desk = await openFactory();
  await desk.json('start');
  const held = desk.lull('hold', '--reason', 'backup', '--', 'sh', '-c', `${untilReleased}; exit 7`);
  await expectBlockedBy(desk, 'holds', 'hold-1');
  release(desk);
  expect((await held).exitCode).toBe(7);
  expect((await desk.lull('hold', '--', 'no-such-program')).exitCode).toBe(127);
  expect((await desk.lull('stop')).exitCode).toBe(0);
});

test('parked work, and what comes after it, is listed and does not keep the factory on', async () => {
  const desk = await openFactory({ grace: '1s', agent: 'lull report blocked "Which licence?"' });
  await fileNote(desk);
  await fileNote(desk, 'Second', '--after', 'als-1');
  await fileNote(desk, 'Third', '--after', 'als-2');
  await desk.json('start');
  await desk.untilOff();
  expect((await desk.status()).parked).toEqual([
    { id: 'als-1', detail: 'blocked: Which licence?' },
    { id: 'als-2', detail: 'comes after als-1' },
    { id: 'als-3', detail: 'comes after als-2' },
  ]);
  expect(promptsOf(desk)).toHaveLength(1);
});

test('systemctl gives the same sessions and receipts', async () => {
  const desk = await openFactory();
  await fileNote(desk);
  expect((await desk.systemctl('start', 'lull.target')).exitCode).toBe(0);
  const { session } = await desk.status();
  await untilNote(desk, 'als-1', 'merged');
  await desk.systemctl('restart', 'lull.target');
  await untilState(desk, 'grace');
  await desk.systemctl('stop', 'lull.target');
  await desk.untilOff();
  const audit = await desk.json('audit');
  expect(audit.map(({ kind, reason }) => reason ?? kind)).toEqual(['start', 'forced', 'start', 'forced']);
  expect(audit[1].session).toBe(session.id);
});

test('turns and gates get the allowlist, and only turns the environment file', async () => {
  const desk = await openFactory({
    role: 'environment_file = ~/builder.env',
    agent: `env >"$HOME/turn-env"; env\n${commitAndReport}`,
    gate: 'env >"$HOME/gate-env"',
  });
  desk.write('builder.env', '\ufeff# keys\r\nexport ROLE_KEY=role#secret-value\r\n');
  await desk.systemctl('set-environment', 'STRAY_API_KEY=manager');
  await desk.run(process.execPath, [lullScript, 'start'], { env: { SHELL_API_KEY: 'shell' } });
  await fileNote(desk);
  await untilNote(desk, 'als-1', 'merged');
  expect(desk.read('turn-env')).toMatch(/^ROLE_KEY=role#secret-value$/m);
  expect(desk.read('turn-env')).toMatch(/^BEADS_ACTOR=builder-1$/m);
  expect(desk.read('turn-env') + desk.read('gate-env')).not.toContain('API_KEY');
  expect(desk.read('gate-env')).not.toContain('ROLE_KEY');
  const found = await desk.run('grep', ['-rl', 'secret-value', desk.paths.state, desk.paths.runtime]);
  expect(found.stdout).toBe('');
  expect(statSync(desk.paths.state).mode & 0o077).toBe(0);
});

test('work merges where git has no name and email, and colours stay out of the evidence', async () => {
  const desk = await openFactory({ gate: String.raw`printf '\033[1;32mfine\033[0m'` });
  desk.write('.gitconfig', '[user]\nuseConfigOnly = true\n');
  await fileNote(desk);
  await desk.json('start');
  await untilNote(desk, 'als-1', 'merged');
  expect(await desk.git(`${desk.home}/als`, 'log', '-1', '--format=%an')).toBe('lull');
  expect((await desk.json('note', 'show', 'als-1')).gates[0].output.trim()).toBe('fine');
});

test('a failing setup fails the note, with no prompt spent', async () => {
  const desk = await openFactory({ tool: 'setup = echo no compiler; exit 3' });
  await desk.json('start');
  await fileNote(desk);
  await untilNote(desk, 'als-1', 'failed');
  expect((await desk.status()).parked[0].detail).toMatch(/setup exited with 3: no compiler/);
  expect(promptsOf(desk)).toEqual([]);
});

test('the units pass systemd-analyze verify, as shipped and as installed', async () => {
  const desk = await openDesk({ config: '', homeName: 'a b%h$x' });
  for (const folder of [join(packageRoot, 'units'), join(desk.paths.configHome, 'systemd/user')]) {
    const units = readdirSync(folder).filter((name) => /\.(service|target|slice)$/.test(name));
    expect(units).toEqual(expect.arrayContaining(['lull.target', 'lull.slice', 'lull-esps.service']));
    const result = await desk.run('systemd-analyze', ['--user', 'verify', ...units.map((name) => join(folder, name))], {
      all: true,
    });
    expect(result).toMatchObject({ exitCode: 0, all: '' });
  }
});

test.for(['its own cgroup', "the caller's manager"])(
  'the demo runs under %s, and leaves nothing behind',
  async (place) => {
    const nested = place !== 'its own cgroup';
    const desk = await openDesk({ manager: nested || process.getuid() !== 0 });
    const scratch = join(desk.write('tmp/.keep', ''), '..');
    const command = ['env', `TMPDIR=${scratch}`, process.execPath, lullScript, 'demo', '--json'];
    // Only a process inside a manager's tree may be moved within it.
    const [file, ...args] = desk.manager
      ? ['systemd-run', '--user', '--quiet', '--pipe', '--wait', ...command]
      : command;
    const demo = await desk.run(file, args);
    expect(demo.exitCode, demo.stderr).toBe(0);
    expect(JSON.parse(demo.stdout).receipt).toMatchObject({ reason: 'idle', mergedCount: 3, mailPurged: 3 });
    expect(demo.stderr).toMatch(/The agent is a script[\s\S]*working on words-1[\s\S]*grace/);
    expect(readdirSync(scratch)).toEqual(['.keep']);
    expect(readdirSync(desk.home)).not.toContain('.local');
    expect((await desk.run('pgrep', ['-f', scratch])).stdout).toBe('');
  },
);
