import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withTracker } from '../../src/beads/tracker.ts';
import {
  commitAndReport,
  fileNote,
  promptsOf,
  release,
  sourceOf,
  untilNote,
  untilReleased,
} from '../support/factory.ts';
import { editMetadata, metadataOf, metadataPath, rightId, wrongId } from './project.ts';
import { openBeadsFactory, openProject, useServer } from './support.ts';

const server = useServer();

async function queueOf(desk) {
  return sourceOf(await desk.status(), 'queue');
}

async function untilIssue(als, id, facts) {
  await expect.poll(() => als.issue(id)).toMatchObject(facts);
}

test('a wrong token that Git spread to two clones loses no note, and repair brings it to Beads', async () => {
  const als = await openBeadsFactory(server, { agent: 'lull report blocked "Which colour?"' });
  const { desk } = als;
  await als.init();
  await als.fill(33);
  await als.setServerId(rightId);
  editMetadata(als.path, { project_id: wrongId });
  await desk.git(als.path, 'commit', '--quiet', '--all', '--message', 'Sweep everything in');
  const refinery = join(desk.paths.state, 'refinery/als');
  await desk.git(desk.home, 'clone', '--quiet', als.path, refinery);
  const clones = [als.path, refinery];
  for (const clone of clones) expect((await als.tryBd(['list'], clone)).stderr).toContain('IDENTITY MISMATCH');

  const note = await fileNote(desk, 'The feature');
  expect(note).toMatchObject({ state: 'queued', bead: null, owed: expect.stringContaining(wrongId) });
  await desk.json('start');
  expect(await queueOf(desk)).toMatchObject({ verdict: 'unknown' });
  expect(await als.doctor()).toMatchObject({
    exitCode: 1,
    clones: clones.map((path) => ({
      path,
      localId: wrongId,
      serverId: rightId,
      issues: 33,
      findings: ['mismatch', 'tracked', 'unignored'],
    })),
  });

  const written = async () => [await als.checksums(), ...clones.map((path) => readFileSync(join(path, metadataPath)))];
  const before = await written();
  expect(JSON.parse((await als.repair('--json')).stdout)).toMatchObject({
    applied: false,
    clones: clones.map((path) => ({ path, action: 'rewrite' })),
  });
  expect(await written()).toEqual(before);

  expect((await als.repair('--apply')).exitCode).toBe(0);
  await expect.poll(async () => (await desk.json('note', 'show', note.id)).bead).toMatch(/^als-/);
  expect([await als.countIn(als.path), await als.countIn(refinery)]).toEqual([34, 34]);
  expect(await als.serverId()).toBe(rightId);

  // The worktree is checked out with the wrong token too.
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  const worktree = (await als.doctor()).clones[2];
  expect(worktree).toMatchObject({ kind: 'worktree', localId: rightId });
  expect(await desk.git(worktree.path, 'status', '--porcelain')).toBe('');
});

test('only ready issues that were handed to lull are worked on, and each is closed once its merge has landed', async () => {
  const als = await openBeadsFactory(server, { seats: 2, gate: untilReleased, grace: '3s' });
  const { desk } = als;
  await desk.json(...als.provision);
  const create = (title, ...flags) => als.bd('create', title, '--silent', ...flags);
  const backlog = await create('Backlog');
  const untouched = [
    backlog,
    await create('Epic', '--type=epic', '--labels=lull'),
    await create('Taken', '--labels=lull', '--assignee=someone'),
    await create('Behind the backlog', '--labels=lull', `--deps=${backlog}`),
  ];
  const first = await create('First', '--labels=lull', '--description=In detail');
  const second = await create('Second', '--labels=lull', `--deps=${first}`);
  await desk.json('start');

  await untilNote(desk, (await expectNote(desk, first)).id, 'gating');
  expect(await als.issue(first)).toMatchObject({ status: 'in_progress', assignee: 'builder-1' });
  expect(await als.issue(second)).toMatchObject({ status: 'open' });
  expect(promptsOf(desk)).toEqual([
    expect.stringMatching(/First\n\nIn detail[\s\S]*Never add \.beads\/metadata\.json/),
  ]);
  release(desk);
  await desk.untilOff();

  const notes = await desk.json('note', 'list');
  expect(notes.map(({ bead, state }) => [bead, state])).toEqual([
    [first, 'merged'],
    [second, 'merged'],
  ]);
  for (const { bead, commit } of notes)
    expect(await als.issue(bead)).toMatchObject({ status: 'closed', close_reason: `Merged as ${commit}` });
  for (const id of untouched) expect(await als.issue(id)).toMatchObject({ status: 'open' });
  expect(await desk.receipts()).toMatchObject([{ reason: 'idle', prompts: 2 }]);
  expect(await als.doctor()).toMatchObject({ exitCode: 0, clones: [{ kind: 'repository' }, { kind: 'refinery' }] });
});

async function expectNote(desk, bead) {
  const find = async () => (await desk.json('note', 'list')).find((note) => note.bead === bead);
  await expect.poll(find).toBeDefined();
  return find();
}

test('a server that is down is unknown, not empty; finished work lands, and its issue is closed later', async () => {
  const als = await openBeadsFactory(server, { agent: `${untilReleased}\n${commitAndReport}` });
  const { desk } = als;
  await desk.json(...als.provision);
  await desk.json('start');
  expect(await queueOf(desk)).toMatchObject({ verdict: 'clear' });
  await server.stop();
  expect(await queueOf(desk)).toMatchObject({
    verdict: 'unknown',
    items: [{ id: 'als', detail: expect.stringContaining('ECONNREFUSED') }],
  });
  expect((await desk.lull('stop')).exitCode).toBe(4);

  const { id } = await fileNote(desk);
  await server.start();
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  await server.stop();
  release(desk);
  await untilNote(desk, id, 'merged');
  const [{ bead, owes }] = await desk.json('beads', 'outbox');
  expect(owes).toBe('close');
  await server.start();
  await untilIssue(als, bead, { status: 'closed' });
});

test('a note follows what a person does to its issue, and a claim lasts across a stop', async () => {
  const als = await openBeadsFactory(server, { agent: 'lull report blocked "Which colour?"' });
  const { desk } = als;
  await desk.json(...als.provision);
  const [closed, held] = [await fileNote(desk, 'Closed by hand'), await fileNote(desk, 'Held up')];
  await als.bd('close', closed.bead);
  const blocker = await als.bd('create', 'For a person', '--silent');
  await als.bd('dep', 'add', held.bead, blocker);
  await desk.json('start');
  await untilNote(desk, closed.id, 'closed');
  await expect
    .poll(async () => (await desk.status()).parked)
    .toEqual([
      {
        id: held.id,
        detail: `${held.bead} is deferred in Beads, or blocked by an issue that is open or not merged yet`,
      },
    ]);
  expect(promptsOf(desk)).toEqual([]);

  await als.bd('close', blocker);
  await expect
    .poll(async () => (await desk.status()).parked)
    .toEqual([{ id: held.id, detail: 'blocked: Which colour?' }]);
  await desk.json('stop');
  expect(await als.issue(held.bead)).toMatchObject({ status: 'in_progress', assignee: 'builder-1' });
  expect(await als.issue(closed.bead)).toMatchObject({ status: 'closed', assignee: null });
});

test("an agent's own bd reaches the tool's database, and its branch is sent back if it adds the file", async () => {
  const agent = `if grep -q 'brings .beads/metadata.json' "$PROMPT"; then
      git reset -q --soft main; git reset -q -- .beads; git commit -qm Clean
    else
      bd create 'Found on the way' && echo a >a && git add -f a .beads/metadata.json && git commit -qm Swept
    fi
    lull report done`;
  const als = await openBeadsFactory(server, { agent, gate: 'bd list --all | grep "Found on the way"' });
  const { desk } = als;
  await desk.json(...als.provision);
  const { id } = await fileNote(desk);
  await desk.json('start');
  await untilNote(desk, id, 'merged');
  expect(promptsOf(desk)).toHaveLength(2);
  expect(await desk.git(als.path, 'log', '--oneline', 'main', '--', '.beads')).toBe('');
  expect(metadataOf(als.path).project_id).toBe(await als.serverId());
});

test('lull and bd agree on which issues are ready, whatever their kinds and dependencies', async () => {
  const als = await openProject(server);
  await als.desk.json(...als.provision);
  const count = 300;
  const mostly = (usual, ...others) =>
    fc.oneof({ arbitrary: fc.constant(usual), weight: 5 }, fc.constantFrom(...others));
  const issue = fc.record({
    status: mostly('open', 'closed', 'closed', 'in_progress', 'blocked', 'deferred', 'pinned'),
    issue_type: mostly('task', 'bug', 'feature', 'chore', 'epic', 'gate', 'decision'),
    defer_until: mostly(null, '2001-01-01', '2999-01-01'),
    pinned: mostly(0, 1, null),
    ephemeral: mostly(0, 1, null),
  });
  const type = fc.constantFrom(
    'blocks',
    'blocks',
    'parent-child',
    'waits-for',
    'conditional-blocks',
    'related',
    'discovered-from',
  );
  const id = (most) => fc.nat(most).map((number) => `als-old${number}`);
  const edges = fc.sample(fc.tuple(id(count - 1), id(count + 20), type, fc.constant('someone')), count);
  await als.fill(count);
  const updates = fc.sample(issue, count).flatMap((fields, number) => [fields, `als-old${number}`]);
  await als.sql('update issues set ? where id = ?;'.repeat(count), updates);
  await als.sql("insert into labels select id, 'lull' from issues");
  await als.sql('insert ignore into dependencies (issue_id, depends_on_id, type, created_by) values ?', [edges]);

  const listed = JSON.parse(await als.bd('ready', '--json', '--limit=0', '--exclude-type=epic')).map((each) => each.id);
  const { context } = als.desk;
  const ready = await withTracker(context, context.config().tools.get('als'), async (tracker) =>
    tracker.ready(await tracker.handedOver()),
  );
  expect(ready).toEqual(new Set(listed));
  expect(ready.size).toBeGreaterThan(50);
});

test('an issue that is closed before its work has landed does not release the issues behind it', async () => {
  const als = await openBeadsFactory(server, { agent: untilReleased, seats: 2 });
  const { desk } = als;
  await desk.json(...als.provision);
  const first = await fileNote(desk);
  await als.bd('create', 'Second', '--labels=lull', `--deps=${first.bead}`);
  await desk.json('start');
  await expect.poll(() => promptsOf(desk)).toHaveLength(1);
  await als.bd('close', first.bead);
  expect(await queueOf(desk)).toMatchObject({ verdict: 'clear' });
  expect(await desk.json('note', 'list')).toHaveLength(1);
});
