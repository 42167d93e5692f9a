import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { showNote } from '../../src/notes/query.ts';
import { pidOf } from '../support/adopted.ts';
import { fileNote, openFactory, promptsOf } from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';
import { commit, counted, gated, submit, tipsOf, untilFile, untilParked, untilStates } from './support.ts';

/** Runs a shell line at one step of each move of main. */
function onMove(desk, step, line) {
  const hook = `#!/bin/sh\n[ "$1" = ${step} ] && grep -q ' refs/heads/main$' || exit 0\n${line}\n`;
  return desk.write('als/.git/hooks/reference-transaction', hook, 0o755);
}

test('a power cut in the gate, and another just after the branch moved, leave each note merged once', async () => {
  const desk = await openFactory({ gate: counted(untilFile('go')) });
  const runs = await submit(desk, { a: '' }, { b: '' });
  onMove(desk, 'committed', 'touch "$HOME/moved"; sleep 1000');
  await desk.json('start');
  await expect.poll(() => gated(desk)).toHaveLength(1);
  await desk.reboot();
  await untilStates(desk, ['gating', 'gating']);
  expect(await tipsOf(desk)).toEqual([]);

  desk.write('go', '');
  await desk.json('start');
  await expect.poll(() => desk.read('moved')).toBe('');
  await desk.reboot();
  await desk.json('start');
  await untilStates(desk, ['merged', 'merged']);
  expect(await tipsOf(desk)).toEqual([gated(desk)[1]]);
  expect(gated(desk)).toHaveLength(2);
  for (const { note, worktree } of runs) {
    await desk.git('als', 'merge-base', '--is-ancestor', (await showNote(desk.context, note)).commit, 'main');
    expect(existsSync(worktree)).toBe(false);
  }
  expect(promptsOf(desk)).toEqual([]);
});

test('a refinery that is killed in the gate ends the old gate, and blames nobody', async () => {
  const desk = await openFactory({ gate: counted('[ -e "$HOME/go" ] || sleep 7777') });
  await submit(desk, { a: '' });
  await desk.json('start');
  const sleepers = () => desk.factoryProcesses().filter(({ command }) => command === 'sleep 7777 ');
  await expect.poll(sleepers).toHaveLength(1);
  desk.write('go', '');
  process.kill(await pidOf(desk, 'lull-refinery.service'), 'SIGKILL');
  await untilStates(desk, ['merged']);
  expect(sleepers()).toEqual([]);
  expect((await showNote(desk.context, 'als-1')).gates).toMatchObject([{ outcome: 'passed' }]);
});

test('work is not merged while its commit is kept off the branch, and its gate still counts afterwards', async () => {
  const desk = await openFactory({ gate: counted() });
  await desk.git('als', 'checkout', '--quiet', '--detach');
  const [{ worktree }] = await submit(desk, { a: '' }, { b: '' });
  const hook = onMove(desk, 'prepared', 'echo "main is frozen" >&2; exit 1');
  await desk.json('start');
  expect(await untilParked(desk, 'als-1')).toContain('main is frozen');
  await untilParked(desk, 'als-2');
  expect(await showNote(desk.context, 'als-1')).toMatchObject({ state: 'gating', commit: null });
  expect(existsSync(worktree)).toBe(true);
  await desk.json('stop');

  rmSync(hook);
  await desk.json('start');
  await untilStates(desk, ['merged', 'merged']);
  expect(await tipsOf(desk)).toEqual(gated(desk));
});

test('an agent that reports done with no commit has its note closed, not merged', async () => {
  const desk = await openFactory({ agent: 'lull report done' });
  await fileNote(desk);
  await desk.json('start');
  await untilStates(desk, ['closed']);
  expect(await showNote(desk.context, 'als-1')).toMatchObject({
    commit: null,
    detail: expect.stringContaining('nothing to merge'),
  });
});

test.each(['sqlite', 'postgres'])('two dispatchers that see one ready note make one run, on %s', async (engine) => {
  const extra = engine === 'postgres' ? `[catalog]\nurl = ${(await startPostgres()).url}` : '';
  const desk = await openFactory({ seats: 4, extra });
  await desk.json('start');
  const second = ['--user', '--unit=second', '--service-type=notify', '--property=NotifyAccess=all'];
  await desk.run('systemd-run', [...second, join(desk.paths.bin, 'lull'), 'internal', 'dispatcher'], { reject: true });
  for (let count = 0; count < 3; count++) await fileNote(desk);
  await untilStates(desk, Array(3).fill('merged'));
  for (const id of ['als-1', 'als-2', 'als-3']) expect((await showNote(desk.context, id)).runs).toHaveLength(1);
  expect(promptsOf(desk)).toHaveLength(3);
});

test('a note whose earlier run lands late, from a desk that was taken for dead, is not merged again', async () => {
  const desk = await openFactory({ gate: counted() });
  const [{ id: _id, ...run }] = await submit(desk, { again: '' });
  const landing = await commit(desk, join(desk.home, 'als'), { first: '' });
  const earlier = { ...run, desk: 'another', state: 'abandoned', landing };
  await (await desk.context.catalog()).write((tx) => tx.insertInto('runs').values(earlier).execute());
  await desk.json('start');
  await untilStates(desk, ['merged']);
  expect((await showNote(desk.context, run.note)).commit).toBe(landing);
  expect(await desk.git('als', 'rev-parse', 'main', run.branch)).toBe(`${landing}\n${run.head}`);
  expect(gated(desk)).toEqual([]);
});

test('a branch whose commit has vanished goes back, and holds up no other', async () => {
  const desk = await openFactory({ agent: 'lull report blocked "It is gone"' });
  const [{ head }] = await submit(desk, { a: '' }, { b: '' });
  const catalog = await desk.context.catalog();
  await catalog.write((tx) =>
    tx
      .updateTable('runs')
      .set({ head: '1'.repeat(40) })
      .where('head', '=', head)
      .execute(),
  );
  await desk.json('start');
  await untilStates(desk, ['running', 'merged']);
  await expect.poll(() => promptsOf(desk)).toEqual([expect.stringContaining('is not in')]);
});
