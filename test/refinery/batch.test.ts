import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { showNote } from '../../src/notes/query.ts';
import { openFactory, promptsOf } from '../support/factory.ts';
import { commit, counted, gated, submit, tipsOf, untilFile, untilParked, untilStates } from './support.ts';

const files = (count) => Array.from({ length: count }, (_, index) => ({ [`${index}.txt`]: 'fine\n' }));
const noBadFile = 'if [ -e bad ]; then echo "found a bad file"; exit 9; fi';

test('32 branches that are ready together land in one gate run, with no prompt', async () => {
  const desk = await openFactory({ gate: counted() });
  await submit(desk, ...files(32));
  await desk.json('start');
  await untilStates(desk, Array(32).fill('merged'));
  expect(gated(desk)).toHaveLength(1);
  expect(await tipsOf(desk)).toEqual(gated(desk));
  expect((await desk.git('als', 'ls-files', '*.txt')).split('\n')).toHaveLength(32);
  expect(await desk.git('als', 'branch', '--format=%(refname:short)')).toBe('main');
  expect(promptsOf(desk)).toEqual([]);
});

test('one bad branch among 32 is the only one sent back, fails after three tries, and can be retried', async () => {
  const desk = await openFactory({
    gate: counted(noBadFile),
    agent: '[ ! -e "$HOME/wiser" ] || { git mv bad good; git commit -qm Mend; }; lull report done',
  });
  const runs = await submit(desk, ...files(32).with(0, { bad: '' }));
  await desk.json('start');
  await untilStates(desk, Array(32).fill('merged').with(0, 'failed'));
  expect(gated(desk).length).toBeLessThanOrEqual(12);
  expect(promptsOf(desk)).toEqual(Array(3).fill(expect.stringMatching(/exited with 9[\s\S]*found a bad file/)));
  for (const tip of await tipsOf(desk)) {
    expect(gated(desk)).toContain(tip);
    expect(await desk.git('als', 'ls-tree', tip, 'bad')).toBe('');
  }

  const [{ note, branch, worktree, head }] = runs;
  expect(await desk.git('als', 'rev-parse', branch)).toBe(head);
  expect(existsSync(join(worktree, 'bad'))).toBe(true);
  expect((await desk.json('note', 'show', note)).gates.at(-1)).toEqual({
    commit: gated(desk).at(-1),
    command: counted(noBadFile),
    outcome: 'failed',
    exit: 9,
    output: 'found a bad file\n',
    at: expect.stringMatching(/Z$/),
    durationMs: expect.any(Number),
  });
  expect((await desk.lull('note', 'show', note)).stdout).toMatch(/Gate failed .* exit 9 .*\n {2}found a bad file/);
  expect((await desk.status()).parked).toEqual([{ id: note, detail: expect.stringContaining('failed: ') }]);

  desk.write('wiser', '');
  await desk.json('note', 'retry', note);
  await untilStates(desk, Array(32).fill('merged'));
  expect(desk.read('als/good')).toBe('');
});

test('of two branches that pass alone and fail together, the later one goes back', async () => {
  const desk = await openFactory({ gate: '! [ -e a -a -e b ]', agent: 'lull report blocked "Which one stays?"' });
  await submit(desk, { a: '' }, { b: '' }, { c: '' });
  await desk.json('start');
  await untilStates(desk, ['merged', 'running', 'merged']);
  expect(await desk.git('als', 'ls-files')).toBe('README.md\na\nc');
});

test('a conflict goes back with its files, and lands once the agent has resolved it', async () => {
  const resolve = `git merge main; echo both >README.md; git commit -qam Resolve; lull report done`;
  const desk = await openFactory({ agent: resolve });
  await submit(desk, { 'README.md': 'one\n' }, { 'README.md': 'two\n' });
  await desk.json('start');
  await untilStates(desk, ['merged', 'merged']);
  expect(promptsOf(desk)).toEqual([expect.stringMatching(/conflicts with main[\s\S]*CONFLICT.*README\.md/)]);
  expect(desk.read('als/README.md')).toBe('both\n');
});

test('when the target moves during the gate, the new merge is gated before it lands', async () => {
  const desk = await openFactory({ gate: counted(`${untilFile('go')}; git diff --name-only main HEAD`) });
  await submit(desk, { a: '' });
  await desk.json('start');
  await expect.poll(() => gated(desk)).toHaveLength(1);
  const own = await commit(desk, join(desk.home, 'als'), { mine: '' });
  desk.write('go', '');
  await untilStates(desk, ['merged']);
  expect(gated(desk)).toHaveLength(2);
  expect(await tipsOf(desk)).toEqual([own, gated(desk)[1]]);
  expect(await desk.git('als', 'ls-files')).toBe('README.md\na\nmine');
  expect((await showNote(desk.context, 'als-1')).gates).toMatchObject([{ output: 'a\n' }, { output: 'a\n' }]);
});

test('a target that fails by itself parks the work and prompts nobody, until a commit or a branch mends it', async () => {
  const desk = await openFactory({ gate: '! grep -q broken README.md' });
  const als = join(desk.home, 'als');
  await commit(desk, als, { 'README.md': 'broken\n' });
  await submit(desk, { a: '' }, { b: '' });
  await desk.json('start');
  for (const id of ['als-1', 'als-2'])
    expect(await untilParked(desk, id)).toMatch(/main, which fails the gate by itself/);
  await expect.poll(async () => (await desk.status()).state).toBe('grace');
  await commit(desk, als, { 'README.md': 'mended\n' });
  await untilStates(desk, ['merged', 'merged']);

  await commit(desk, als, { 'README.md': 'broken again\n' });
  await submit(desk, { c: '' });
  await untilParked(desk, 'als-3');
  await submit(desk, { 'README.md': 'mended by a branch\n' });
  await untilStates(desk, Array(4).fill('merged'));
  expect(promptsOf(desk)).toEqual([]);
});

test('a machine that fails a target which passed before is not blamed on an agent', async () => {
  const desk = await openFactory({ gate: '[ ! -e "$HOME/outage" ]' });
  await submit(desk, { a: '' });
  await desk.json('start');
  await untilStates(desk, ['merged']);
  const outage = desk.write('outage', '');
  await submit(desk, { b: '' });
  expect(await untilParked(desk, 'als-2')).toContain('lull note retry als-2');
  await desk.run('rm', [outage]);
  await desk.json('note', 'retry', 'als-2');
  await untilStates(desk, ['merged', 'merged']);
  expect(promptsOf(desk)).toEqual([]);
});

test('a hung gate is ended at its limit with all its children, and the queue moves on', async () => {
  const desk = await openFactory({
    gate: `[ -e hang ] || exit 0; trap '' TERM; echo hanging; setsid sh -c ': >~/child; sleep 7777' & sleep 7777`,
    tool: 'gate_timeout = 3s',
    extra: '[stop]\ntimeout = 1s',
    agent: 'lull report blocked "It hangs"',
  });
  await submit(desk, { hang: '' });
  await desk.json('start');
  await expect.poll(() => desk.read('child')).toBe('');
  await submit(desk, { a: '' });
  await untilStates(desk, ['running', 'merged']);
  expect(desk.factoryProcesses().filter(({ command }) => command.includes('7777'))).toEqual([]);
  expect((await showNote(desk.context, 'als-1')).gates).toMatchObject([{ outcome: 'timeout', output: 'hanging\n' }]);
  await expect.poll(() => promptsOf(desk)).toEqual([expect.stringContaining('gate_timeout')]);
});

test('each gate gets a clean tree and the setup, whatever the one before it left', async () => {
  const desk = await openFactory({
    tool: 'setup = touch prepared',
    gate: '[ -e prepared -a ! -e litter ] && grep -q small README.md && touch litter && rm -rf README.md .git',
  });
  await submit(desk, { a: '' });
  await desk.json('start');
  await untilStates(desk, ['merged']);
  await submit(desk, { b: '' });
  await untilStates(desk, ['merged', 'merged']);
  expect(await desk.git('als', 'ls-files')).toBe('README.md\na\nb');
});
