// Beads is the queue, and notes mirror it: a ready issue gets a note, and a note waits while its issue is not ready.
import type { Catalog } from '../catalog/catalog.ts';
import { nextNumber } from '../catalog/counters.ts';
import type { Db, NoteState, Row } from '../catalog/schema.ts';
import { insertNote } from '../notes/insert.ts';
import { lockNote } from '../notes/note.ts';
import { refreshReadiness, setNoteState } from '../notes/state.ts';
import { noteActivity } from '../session/row.ts';
import type { Issue, NoteText, Tracker } from './tracker.ts';

type Mirror = Row<'beads_links'> & { state: NoteState; priority: number; owed: string | null };

export type Change = { issue: string } & (
  | { kind: 'new'; mirror: Mirror | undefined; facts: Issue }
  | { kind: 'reopened' | 'closed'; mirror: Mirror }
  | { kind: 'readiness'; mirror: Mirror; waiting: string | null; priority: number }
);

const unclaimedStates: readonly NoteState[] = ['queued', 'blocked'];

/** Well under both engines' limits on parameters. */
const idsPerQuery = 5000;

async function readMirrors(tx: Db, tool: string, issues: readonly string[]): Promise<Mirror[]> {
  const mirrors = tx
    .selectFrom('beads_links')
    .innerJoin('notes', 'notes.id', 'beads_links.note')
    .leftJoin('beads_outbox', 'beads_outbox.note', 'beads_links.note')
    .selectAll('beads_links')
    .select(['state', 'priority', 'beads_outbox.note as owed']);
  const ofTool = mirrors.where('beads_links.tool', '=', tool);
  const queries = [
    mirrors.where('notes.tool', '=', tool).where('state', 'in', unclaimedStates),
    ofTool.where('issue', 'is', null),
  ];
  for (let start = 0; start < issues.length; start += idsPerQuery)
    queries.push(ofTool.where('issue', 'in', issues.slice(start, start + idsPerQuery)));
  const found = new Map<string, Mirror>();
  for (const query of queries) for (const mirror of await query.execute()) found.set(mirror.note, mirror);
  return [...found.values()];
}

export function isClaimed(issue: Issue, link: Pick<Mirror, 'claimant'>): boolean {
  return issue.status === 'in_progress' && issue.assignee === link.claimant;
}

/** Why an issue that is not ready is not. */
export function whyNotReady(tracker: Tracker, issue: Issue | undefined): string {
  if (!issue) return 'is gone from Beads; "lull note retry" files it again';
  return tracker.obstacle(issue) ?? 'is deferred in Beads, or blocked by an issue that is open or not merged yet';
}

/** What the catalog has yet to learn from Beads. */
export async function readChanges(tracker: Tracker, catalog: Catalog): Promise<Change[]> {
  const handed = (await tracker.handedOver()).map(({ id }) => id);
  const mirrors = await catalog.read((tx) => readMirrors(tx, tracker.tool.name, handed));
  const byIssue = new Map(mirrors.map((each) => [each.issue ?? `${tracker.facts.prefix}-${each.token}`, each]));
  // Read after the links, so that a link's version shows whether lull has touched its issue since.
  const ids = [...new Set([...handed, ...byIssue.keys()])].filter((id) => !byIssue.get(id)?.owed);
  const issues = new Map((await tracker.issues(ids)).map((issue) => [issue.id, issue]));
  const ready = await tracker.ready([...issues.values()]);

  return ids.flatMap((issue): Change[] => {
    const [mirror, facts, isReady] = [byIssue.get(issue), issues.get(issue), ready.has(issue)];
    if (!mirror || mirror.state === 'merged') return facts && isReady ? [{ kind: 'new', issue, mirror, facts }] : [];
    if (mirror.state === 'closed') return isReady ? [{ kind: 'reopened', issue, mirror }] : [];
    if (!unclaimedStates.includes(mirror.state)) return [];
    if (facts?.status === 'closed') return [{ kind: 'closed', issue, mirror }];
    const waiting = isReady || (facts && isClaimed(facts, mirror)) ? null : whyNotReady(tracker, facts);
    const priority = facts?.priority ?? mirror.priority;
    const isCurrent = waiting === mirror.waiting && priority === mirror.priority;
    return isCurrent ? [] : [{ kind: 'readiness', issue, mirror, waiting, priority }];
  });
}

/** Whether the change gives a seat something to do. */
export function bringsWork(change: Change): boolean {
  return change.kind === 'readiness'
    ? change.waiting === null && change.mirror.waiting !== null
    : change.kind !== 'closed';
}

export async function setWaiting(tx: Db, note: string, waiting: string | null): Promise<void> {
  await tx.updateTable('beads_links').set({ waiting }).where('note', '=', note).execute();
  await refreshReadiness(tx, [note]);
}

/** Locks the note, and says whether it and its link are as they were read. */
async function isUnchanged(tx: Db, { note, state, version }: Mirror): Promise<boolean> {
  const stateNow = await lockNote(tx, note);
  const link = await tx.selectFrom('beads_links').select('version').where('note', '=', note).executeTakeFirst();
  return stateNow === state && link?.version === version;
}

async function addMirror(
  tx: Db,
  tool: string,
  { issue, mirror, facts }: Change & { kind: 'new' },
  text: NoteText,
): Promise<void> {
  // A merged note is history: an issue that is opened again is new work.
  if (mirror) await tx.deleteFrom('beads_links').where('note', '=', mirror.note).execute();
  const twin = tx.selectFrom('beads_links').select('note').where('tool', '=', tool).where('issue', '=', issue);
  if (await twin.executeTakeFirst()) return;
  const kind = facts.type === 'bug' ? 'bug-report' : 'feature-request';
  const fields = { tool, kind, topic: null, state: 'queued', priority: facts.priority, bead: issue } as const;
  const note = await insertNote(tx, { ...fields, ...text });
  await tx.insertInto('beads_links').values({ note, tool, issue }).execute();
}

async function applyChange(tx: Db, tool: string, change: Change, text: NoteText | undefined): Promise<void> {
  if (change.mirror && !(await isUnchanged(tx, change.mirror))) return;
  if (change.kind === 'new') return text && addMirror(tx, tool, change, text);
  const { note } = change.mirror;
  if (change.kind === 'readiness')
    await tx.updateTable('notes').set({ priority: change.priority }).where('id', '=', note).execute();
  await setWaiting(tx, note, change.kind === 'readiness' ? change.waiting : null);
  if (change.kind === 'reopened') await setNoteState(tx, note, 'queued');
  if (change.kind === 'closed') {
    await setNoteState(tx, note, 'closed', { detail: `${change.issue} was closed in Beads` });
    // The news came from Beads, so nothing is owed to it.
    await tx.deleteFrom('beads_outbox').where('note', '=', note).execute();
  }
}

export async function syncQueue(tracker: Tracker, catalog: Catalog): Promise<void> {
  const changes = await readChanges(tracker, catalog);
  if (changes.length === 0) return;
  const texts = await tracker.texts(changes.filter(({ kind }) => kind === 'new').map(({ issue }) => issue));
  await catalog.write(async (tx) => {
    // Taking a number makes desks take turns, so that two cannot each give one issue a note.
    await nextNumber(tx, 'beads:');
    for (const change of changes) await applyChange(tx, tracker.tool.name, change, texts.get(change.issue));
    await noteActivity(tx, catalog.desk);
  });
}
