// Finished branches, as agents would have left them, without the turns that make them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { createGoal } from '../../src/goals/store.ts';
import { insertNote } from '../../src/notes/insert.ts';
import { listNotes, showNote } from '../../src/notes/query.ts';

export async function commit(desk, folder, files, message = 'A change') {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  await desk.git(folder, 'add', '--force', '--', ...Object.keys(files));
  await desk.git(folder, 'commit', '--quiet', '--message', message);
  return desk.git(folder, 'rev-parse', 'HEAD');
}

/** Hands the refinery one branch for each set of files, all in one transaction. Returns their runs. */
export async function submit(desk, ...changes) {
  const branches = [];
  for (const files of changes) {
    const branch = `lull/${crypto.randomUUID().slice(0, 8)}`;
    const worktree = join(desk.paths.state, 'worktrees', branch);
    await desk.git('als', 'worktree', 'add', '--quiet', '-b', branch, worktree, 'main');
    branches.push({ branch, worktree, head: await commit(desk, worktree, files) });
  }
  const catalog = await desk.context.catalog();
  return catalog.write(async (tx) => {
    const runs = [];
    for (const branch of branches) {
      const fields = { tool: 'als', kind: 'feature-request', title: 'A change', body: '', topic: null, priority: 2 };
      const note = await insertNote(tx, { ...fields, state: 'gating' });
      const holder = { note, desk: catalog.desk, seat: 'builder-1', worktree: branch.worktree };
      const run = await tx
        .insertInto('runs')
        .values({ ...holder, ...branch, tool: 'als', state: 'submitted', baseline: '[]', updated_at: Date.now() })
        .returningAll()
        .executeTakeFirstOrThrow();
      const goal = await createGoal(tx, {
        ...holder,
        role: 'builder',
        run: run.id,
        text: 'A change',
        fingerprint: null,
      });
      await tx.updateTable('goals').set({ state: 'done', due: null }).where('id', '=', goal.id).execute();
      runs.push(run);
    }
    return runs;
  });
}

/** A gate that lists each commit that it sees in ~/gated. */
export function counted(gate = 'true') {
  return `git rev-parse HEAD >>"$HOME/gated"; ${gate}`;
}

export function gated(desk) {
  return (desk.read('gated') ?? '').split('\n').filter(Boolean);
}

export function untilFile(name) {
  return `until [ -e "$HOME/${name}" ]; do sleep 0.05; done`;
}

export async function untilStates(desk, states) {
  const current = async () => (await listNotes(desk.context)).map(({ state }) => state);
  await expect.poll(current, { timeout: 100_000 }).toEqual(states);
}

/** Returns what the person is asked to do. */
export async function untilParked(desk, id) {
  const parked = async () => (await showNote(desk.context, id)).runs.at(-1).parked;
  await expect.poll(parked).not.toBeNull();
  return parked();
}

/** Every commit that the target branch has pointed at since its first, oldest first. */
export async function tipsOf(desk, folder = 'als') {
  return (await desk.git(folder, 'reflog', '--format=%H', 'main')).split('\n').reverse().slice(1);
}
