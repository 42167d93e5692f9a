import fc from 'fast-check';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { backoffMs } from '../../src/beads/outbox.ts';
import { issueText } from '../../src/beads/reconcile.ts';
import { fileNote as fileInProcess } from '../../src/notes/file.ts';
import { fileNote, sourceOf, untilNote } from '../support/factory.ts';
import { startPostgres } from '../support/postgres.ts';
import { fileUnderFire } from './ordeal.ts';
import { editMetadata, wrongId } from './project.ts';
import { openBeadsFactory, openProject, useServer } from './support.ts';

const server = useServer();

test('with the server stopped and restarted, and every linker killed, each note gets exactly one issue', async () => {
  const outcome = await fileUnderFire(await openProject(server), 12);
  expect(outcome).toMatchObject({ notes: 12, issues: 12, matched: 12, owed: 0 });
  expect(outcome.kills).toBeGreaterThanOrEqual(9);
});

test('desks that share an outbox and link at once file each issue once', async () => {
  const catalog = `[catalog]\nurl = ${(await startPostgres()).url}`;
  const als = await openProject(server, catalog);
  const desks = [als.desk, (await openProject(server, catalog)).desk];
  for (const desk of desks) await desk.json(...als.provision);
  editMetadata(als.path, { project_id: wrongId });
  for (const title of 'abcd') await fileInProcess(als.desk.context, { tool: 'als', kind: 'bug-report', title });
  expect(await desks[1].json('beads', 'outbox')).toHaveLength(4);
  await als.repair('--apply');
  await Promise.all([...desks, ...desks].map((desk) => desk.lull('beads', 'outbox', '--retry')));
  expect(await als.desk.json('beads', 'outbox')).toEqual([]);
  expect(await als.sql("select count(*) as count from events where event_type = 'created'")).toEqual([{ count: 4 }]);
});

test('a note whose outbox row cannot be written is not kept either', async () => {
  const { desk } = await openProject(server);
  const catalog = await desk.context.catalog();
  const breakIt = sql`create trigger full before insert on beads_outbox begin select raise(abort, 'disk full'); end`;
  await catalog.write((tx) => breakIt.execute(tx));
  expect((await desk.lull('tool', 'als', 'bug-report', 'Lost')).stderr).toContain('disk full');
  expect(await desk.json('note', 'list')).toEqual([]);
});

test('an owed link is busy in a short backoff and parked in a long one, and survives a stop', async () => {
  const als = await openBeadsFactory(server);
  const { desk } = als;
  await desk.json(...als.provision);
  await als.sql(
    "create trigger no before insert on issues for each row signal sqlstate '45000' set message_text = 'no room'",
  );
  const { id, owed } = await fileNote(desk);
  expect(owed).toContain('no room');
  await desk.json('start');
  while ((await desk.json('beads', 'outbox'))[0].attempts < 5) await desk.lull('beads', 'outbox', '--retry');

  // The next try is put far off, so that the verdict does not depend on how fast this machine is.
  const catalog = await desk.context.catalog();
  const failedTimes = (attempts) =>
    catalog.write((tx) =>
      tx
        .updateTable('beads_outbox')
        .set({ attempts, next_at: Date.now() + 3_600_000 })
        .execute(),
    );
  await expect.poll(async () => (await desk.status()).parked).toHaveLength(1);
  await failedTimes(4);
  expect(sourceOf(await desk.status(), 'queue')).toMatchObject({ verdict: 'busy', items: [{ id }] });
  expect((await desk.lull('stop')).exitCode).toBe(4);
  await failedTimes(5);
  const parked = [{ id, detail: expect.stringMatching(/is owed its Beads issue, next try in .*no room/) }];
  await expect.poll(async () => (await desk.status()).parked).toEqual(parked);
  await desk.json('stop');
  expect(await desk.status()).toMatchObject({ state: 'off', parked });
  expect(await desk.json('beads', 'outbox')).toMatchObject([
    { note: id, owes: 'link', lastError: expect.stringContaining('no room'), nextTry: expect.stringMatching(/Z$/) },
  ]);

  await als.sql('drop trigger no');
  await desk.json('start');
  await untilNote(desk, id, 'merged');
});

test('text reaches Beads as text, and the priority, order and closing of notes follow it there', async () => {
  const als = await openProject(server);
  const { desk } = als;
  await desk.json(...als.provision);
  const [title, body] = ["--force $(id) '; drop table issues; 🙂", 'a\\b\n"c"'];
  const first = await desk.json('tool', 'als', 'bug-report', '--body', body, '--', title);
  const second = await fileNote(desk, 'x'.repeat(4096), '--after', first.id, '--body', 'é'.repeat(60_000));
  expect(await als.issue(first.bead)).toMatchObject({ title, description: body, issue_type: 'bug', priority: 2 });
  expect((await als.issue(second.bead)).description).toMatch(/The rest is in "lull note show als-2".$/);
  const ready = async () => JSON.parse(await als.bd('ready', '--json')).map(({ id, priority }) => [id, priority]);
  await desk.json('note', 'priority', first.id, '0');
  expect(await ready()).toEqual([[first.bead, 0]]);
  await desk.json('note', 'close', first.id);
  expect(await ready()).toEqual([[second.bead, 2]]);
  await desk.json('note', 'retry', first.id);
  expect(await ready()).toEqual([[first.bead, 0]]);
});

test('the backoff never shrinks, and is bounded', () => {
  fc.assert(
    fc.property(fc.nat(), fc.nat(20), (large, small) => {
      for (const attempts of [large, small]) {
        expect(backoffMs(attempts)).toBeGreaterThanOrEqual(Math.max(1000, backoffMs(attempts - 1)));
        expect(backoffMs(attempts)).toBeLessThanOrEqual(15 * 60_000);
      }
    }),
  );
});

test("any note's text fits bd's limits, in whole characters", () => {
  const text = (most) =>
    fc.tuple(fc.string({ unit: 'grapheme' }), fc.nat(most)).map(([part, times]) => part.repeat(times));
  fc.assert(
    fc.property(text(100), text(5000), (title, body) => {
      const issue = issueText({ id: 'als-1', title, body });
      expect(Buffer.byteLength(issue.title)).toBeLessThanOrEqual(500);
      expect(Buffer.byteLength(issue.description)).toBeLessThan(65_536);
      expect(issue.title + issue.description).not.toMatch(/\p{Surrogate}/u);
    }),
  );
});

test('notes move with their tool when its tracker changes, in both directions', async () => {
  const als = await openBeadsFactory(server, { seats: 0 });
  const { desk } = als;
  const inBeads = desk.read('.config/lull/lull.ini');
  const local = inBeads.replace('tracker = beads', '');
  const owed = await fileNote(desk);
  desk.configure(local);
  const plain = await fileNote(desk);
  await desk.json('start');
  await expect.poll(async () => (await desk.status()).parked.map(({ id }) => id)).toEqual([owed.id, plain.id]);
  await desk.json('stop');

  desk.configure(inBeads);
  await desk.json(...als.provision);
  await desk.json('start');
  await expect.poll(async () => (await desk.json('note', 'list')).filter(({ bead }) => bead)).toHaveLength(2);
  expect(await als.issues()).toHaveLength(2);
});
