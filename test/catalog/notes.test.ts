import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { claimNote } from '../../src/dispatcher/claim.ts';
import { closeNote, orderNote, setPriority } from '../../src/notes/change.ts';
import { addNote, fileNote } from '../../src/notes/file.ts';
import { listNotes, showNote } from '../../src/notes/query.ts';
import { insertSession } from '../../src/session/open.ts';
import { sharePostgres } from '../support/postgres.ts';
import { engines, openCatalogDesk } from './support.ts';

const database = sharePostgres();
const file = async ({ context }, fields = {}) =>
  (await fileNote(context, { tool: 'als', kind: 'bug-report', title: 'A fault', ...fields })).id;

describe.each(engines)('on %s', (engine) => {
  test('notes are claimed by priority, then by age, and never before those that they come after', async () => {
    const desk = await openCatalogDesk(engine, database);
    const { context, paths } = desk;
    for (const priority of [4, 2, 0, 2, 3]) await file(desk, { priority });
    await file(desk, { priority: 0, after: ['als-1'] });
    await setPriority(context, 'als-5', 1);
    const catalog = await context.catalog();
    await catalog.write((tx) => insertSession(tx, catalog.desk, context.config(), 'session', Date.now()));
    const claim = async () => (await claimNote(catalog, paths, context.config()))?.note;
    for (const id of ['als-3', 'als-5', 'als-2', 'als-4', 'als-1', undefined]) expect(await claim()).toBe(id);
    await closeNote(context, 'als-1');
    expect(await claim()).toBe('als-6');
  });

  test('a dependency is refused exactly when it would close a cycle, and then changes nothing', async () => {
    const desk = await openCatalogDesk(engine, database);
    const edge = fc.tuple(fc.nat(4), fc.nat(4));
    const property = fc.asyncProperty(fc.array(edge, { minLength: 6 }), async (edges) => {
      const ids = [];
      for (let count = 0; count < 5; count++) ids.push(await file(desk));
      const after = ids.map(() => new Set());
      const reaches = (from, to) => from === to || [...after[from]].some((next) => reaches(next, to));
      for (const [late, early] of edges) {
        const ordering = orderNote(desk.context, ids[late], [ids[early]]);
        if (reaches(early, late)) await expect(ordering).rejects.toMatchObject({ exitCode: 4 });
        else await ordering.then(() => after[late].add(early));
      }
      for (const [index, id] of ids.entries()) {
        const note = await showNote(desk.context, id);
        expect(note.after.sort()).toEqual([...after[index]].map((early) => ids[early]).sort());
        expect(note.state).toBe(after[index].size > 0 ? 'blocked' : 'queued');
      }
    });
    await fc.assert(property, { numRuns: 10 });
  });

  test('notes are found by topic and by words, in any letter case, and a wildcard is only a character', async () => {
    const desk = await openCatalogDesk(engine, database);
    await file(desk, { title: 'Überlauf in the parser', body: 'At 100% of the buffer', topic: 'Éditeur' });
    await file(desk, { title: 'Parser is slow', body: "It's in read_line, C:\\src" });
    await addNote(desk.context, 'The PARSER was rewritten once', 'history');
    const found = async (filter) => (await listNotes(desk.context, filter)).map(({ id }) => id);
    expect(await found({ search: 'parser' })).toEqual(['als-1', 'als-2', 'note-1']);
    expect(await found({ search: 'buffer  üBERLAUF' })).toEqual(['als-1']);
    expect(await found({ search: '%' })).toEqual(['als-1']);
    for (const search of ['_', "it's", '\\']) expect(await found({ search })).toEqual(['als-2']);
    expect(await found({ search: 'parser missing' })).toEqual([]);
    expect(await found({ topic: 'éditeur' })).toEqual(['als-1']);
    expect(await desk.json('note', 'list', '--topic', 'History', '--search', 'once')).toMatchObject([{ id: 'note-1' }]);
  });
});
