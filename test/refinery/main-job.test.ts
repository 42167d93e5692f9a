import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fileNote, openFactory, promptsOf } from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';

test.each(['sqlite', 'postgres'])('three notes merge with evidence, and the factory stops, on %s', async (engine) => {
  const extra = engine === 'postgres' ? `[catalog]\nurl = ${(await startPostgres()).url}` : '';
  const desk = await openFactory({ grace: '1s', seats: 2, gate: 'ls *.txt', extra });
  const notes = [await fileNote(desk, 'One'), await fileNote(desk, 'Two')];
  notes.push(await fileNote(desk, 'Three', '--after', notes[0].id));
  await desk.json('start');
  await desk.untilOff(100_000);

  for (const { id } of notes) {
    const note = await desk.json('note', 'show', id);
    expect(note).toMatchObject({ state: 'merged', detail: null });
    expect(note.gates.at(-1)).toMatchObject({ command: 'ls *.txt', exit: 0, output: expect.stringContaining(id) });
    await desk.git('als', 'merge-base', '--is-ancestor', note.commit, 'main');
    expect(desk.read(`als/${id}.txt`)).toBe(`${id}\n`);
    expect(existsSync(note.runs[0].worktree)).toBe(false);
  }
  expect(await desk.git('als', 'status', '--porcelain')).toBe('');
  expect(await desk.git('als', 'branch', '--format=%(refname:short)')).toBe('main');
  expect((await desk.git('als', 'worktree', 'list')).split('\n')).toHaveLength(1);
  expect(promptsOf(desk)).toHaveLength(3);
  expect(await desk.receipts()).toMatchObject([{ reason: 'idle' }]);
});
