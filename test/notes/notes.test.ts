import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { lullScript, openDesk } from '../support/desk.ts';
import { fileNote, openFactory, promptsOf, untilNote, untilReleased } from '../support/factory.ts';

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

test('a list of several pages is whole and in order, as JSON and as text', async () => {
  const desk = await openNotes();
  const fill = sql`with recursive n(i) as (select 1 union all select i + 1 from n where i < 10000)
    insert into notes (id, seq, tool, kind, title, body, state, priority, created_at, updated_at)
    select 'als-' || i, i, 'als', 'bug-report', char(27) || i, '', iif(i % 4, 'merged', 'failed'), 2, 0, 0 from n`;
  await (await desk.context.catalog()).write((tx) => fill.execute(tx));
  const all = Array.from({ length: 10_000 }, (_, index) => `als-${index + 1}`);
  const ids = async (...flags) => (await desk.json('note', 'list', ...flags)).map(({ id }) => id);
  expect(await ids()).toEqual(all);
  expect(await ids('--state', 'merged', '--limit', '6000')).toEqual(all.filter((_, n) => (n + 1) % 4).slice(-6000));
  expect(await ids('--limit', '0')).toEqual([]);
  const { stdout } = await desk.lull('note', 'list');
  expect(stdout.match(/^\S+/gm)).toEqual(all);
  expect(stdout).not.toContain('\x1b');
});

test('a note in the gate cannot be closed, until a forced stop has ended the gate', async () => {
  const desk = await openFactory({ gate: `touch "$HOME/gating"; ${untilReleased}` });
  const { id } = await fileNote(desk);
  await desk.json('start');
  await expect.poll(() => desk.read('gating')).toBe('');
  expect((await desk.lull('note', 'close', id)).exitCode).toBe(4);
  await desk.json('stop', '--force');
  expect(await desk.json('note', 'close', id)).toMatchObject({ state: 'closed' });
});
