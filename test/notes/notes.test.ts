import { expect, test } from 'vitest';
import { lullScript, openDesk } from '../support/desk.ts';
import { fileNote, openFactory, promptsOf, untilNote } from '../support/factory.ts';

function openNotes() {
  return openDesk({ manager: false, config: '[tool.als]\npath = ~/als\ngate = true\n' });
}

test('a note is filed while the factory is off, with its body from stdin kept as it is', async () => {
  const desk = await openNotes();
  const input = 'First line\r\n\n  $(second) 🙂\n';
  const args = [lullScript, 'tool', 'als', 'bug-report', 'It \x1b[31mcrashes', '--body', '-'];
  expect((await desk.run(process.execPath, args, { input })).stdout).toBe('als-1  queued  It \\u001b[31mcrashes');
  expect(await desk.json('note', 'show', 'als-1')).toMatchObject({ kind: 'bug-report', body: input, bead: null });
});

test.for([
  ['Did you mean als?', ['al', 'bug-report', 'Title']],
  ['The title is empty', ['als', 'bug-report', ' ']],
  ['over the limit of 4,096 bytes', ['als', 'bug-report', 'x'.repeat(4097)]],
  ['from 0, the most urgent, to 4', ['als', 'bug-report', 'Title', '--priority', '5']],
  ['There is no note als-7', ['als', 'bug-report', 'Title', '--after', 'als-7']],
])('a bad request files nothing, and says: %s', async ([why, args]) => {
  const desk = await openNotes();
  expect(await desk.lull('tool', ...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(why) });
  expect(await desk.json('note', 'list')).toEqual([]);
});

test('closing a note releases the one behind it, and retrying it queues it again', async () => {
  const desk = await openNotes();
  const first = await fileNote(desk);
  await fileNote(desk, 'Second', '--after', first.id);
  const states = async () => (await desk.json('note', 'list')).map(({ state }) => state);
  expect(await states()).toEqual(['queued', 'blocked']);
  await desk.json('note', 'close', first.id);
  expect(await states()).toEqual(['closed', 'queued']);
  expect(await desk.json('note', 'retry', first.id)).toMatchObject({ state: 'queued' });
});

test('a plain note is kept, and cannot become work', async () => {
  const desk = await openNotes();
  const { id, state } = await desk.json('note', 'add', 'The licence is MIT');
  expect(state).toBe('closed');
  expect((await desk.lull('note', 'retry', id)).exitCode).toBe(4);
});

test('a note whose setup failed spends no prompt, merges after a retry, and is then final', async () => {
  const desk = await openFactory({ tool: 'setup = test -e "$HOME/mended"' });
  const { id } = await fileNote(desk);
  await desk.json('start');
  await untilNote(desk, id, 'failed');
  expect(promptsOf(desk)).toEqual([]);
  desk.write('mended', '');
  await desk.json('note', 'retry', id);
  await untilNote(desk, id, 'merged');
  expect((await desk.lull('note', 'retry', id)).exitCode).toBe(4);
  expect(await desk.json('note', 'close', id)).toMatchObject({ state: 'merged' });
});
