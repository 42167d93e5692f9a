// Brings one issue in line with its note. Each step looks first, so a try may die anywhere and be made again.
import { failed } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Db, Row } from '../catalog/schema.ts';
import { noteById } from '../notes/note.ts';
import type { BdOptions } from './bd.ts';
import { type Issue, queueLabel, type Tracker } from './tracker.ts';

export interface Debt {
  note: Row<'notes'>;
  link: Row<'beads_links'>;
  row: Row<'beads_outbox'>;
  /** The issues of the tool's notes that this one comes after, and of those that come after it. */
  earlier: string[];
  later: string[];
}

type Write = (args: readonly string[], options?: BdOptions) => Promise<unknown>;

/** The most that bd stores. */
const titleBytes = 500;
const descriptionBytes = 65_000;

export async function readDebt(tx: Db, id: string): Promise<Debt> {
  const link = await tx.selectFrom('beads_links').selectAll().where('note', '=', id).executeTakeFirstOrThrow();
  const neighbours = async (own: 'note' | 'after_note', other: 'note' | 'after_note'): Promise<string[]> => {
    const rows = await tx
      .selectFrom('note_dependencies as edge')
      .innerJoin('beads_links', 'beads_links.note', `edge.${other}`)
      .select('issue')
      .where(`edge.${own}`, '=', id)
      .where('tool', '=', link.tool)
      .execute();
    return rows.flatMap(({ issue }) => issue ?? []);
  };
  return {
    link,
    note: await noteById(tx, id),
    row: await tx.selectFrom('beads_outbox').selectAll().where('note', '=', id).executeTakeFirstOrThrow(),
    earlier: await neighbours('note', 'after_note'),
    later: await neighbours('after_note', 'note'),
  };
}

function firstBytes(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** A note's text within bd's limits. What does not fit stays in the note, and the issue says so. */
export function issueText(note: Pick<Row<'notes'>, 'id' | 'title' | 'body'>): { title: string; description: string } {
  const line = oneLine(note.title, Number.POSITIVE_INFINITY);
  const title = Buffer.byteLength(line) > titleBytes ? `${firstBytes(line, titleBytes - 3)}…` : line;
  const whole = title === note.title ? note.body : `${note.title}\n\n${note.body}`.trim();
  const kept = firstBytes(whole, descriptionBytes);
  return { title, description: kept === whole ? whole : `${kept}\n\nThe rest is in "lull note show ${note.id}".` };
}

async function create(write: Write, id: string, note: Row<'notes'>): Promise<void> {
  const { title, description } = issueText(note);
  const type = note.kind === 'bug-report' ? 'bug' : 'feature';
  const flags = { id, title, type, priority: note.priority, labels: queueLabel, repo: '.', 'body-file': '-' };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  await write(['create', ...args, `--external-ref=lull:${note.tool}:${note.id}`], { input: description });
}

async function addDependencies(tracker: Tracker, write: Write, id: string, { earlier, later }: Debt): Promise<void> {
  const existing = new Set((await tracker.issues([...earlier, ...later])).map((issue) => issue.id));
  const edges = [...earlier.map((other) => [id, other, other]), ...later.map((other) => [other, id, other])];
  for (const [issue = '', blocker = '', other = ''] of edges) {
    const query = 'select 1 from dependencies where issue_id = ? and depends_on_id = ?';
    if (existing.has(other) && (await tracker.server.column(query, [issue, blocker])).length === 0)
      await write(['dep', 'add', '--', issue, blocker]);
  }
}

async function finish(write: Write, issue: Issue, { note, link }: Debt): Promise<void> {
  if (issue.status === 'closed') return;
  const isOurs = issue.assignee !== '' && issue.assignee === link.claimant;
  if (note.state === 'merged' || (issue.reference.startsWith('lull:') && (isOurs || issue.assignee === ''))) {
    const reason = note.state === 'merged' ? `Merged as ${note.merged_commit}` : `Given up in lull (${note.id})`;
    await write(['close', '--force', `--reason=${reason}`, '--', issue.id]);
    return;
  }
  // Giving a note up does not do the work of an issue that someone else filed: it goes back to their backlog.
  const release = isOurs ? ['--status=open', '--assignee='] : [];
  await write(['update', `--remove-label=${queueLabel}`, ...release, '--', issue.id]);
}

async function update(write: Write, issue: Issue, { note, link, row }: Debt): Promise<void> {
  const changes = [
    // bd adds labels in a second transaction, which a kill can prevent.
    !Number(issue.labelled) && (link.issue === null || row.reopen) && `--add-label=${queueLabel}`,
    ...(row.reopen && issue.status === 'closed' ? ['--status=open', '--assignee='] : []),
    row.reprioritize && issue.priority !== note.priority && `--priority=${note.priority}`,
  ].filter((change) => typeof change === 'string');
  if (changes.length > 0) await write(['update', ...changes, '--', issue.id]);
}

/** Returns the issue's id. `write` runs bd. */
export async function reconcile(tracker: Tracker, write: Write, debt: Debt): Promise<string> {
  const { note, link, row } = debt;
  const { prefix } = tracker.facts;
  if (!link.issue && !prefix)
    throw failed('The Beads database has no issue_prefix. Run "bd config set issue_prefix NAME".');
  const id = link.issue ?? `${prefix}-${link.token}`;
  let [issue] = await tracker.issues([id]);
  // `bd create --id` overwrites and reopens an issue that is there.
  if (!issue && (link.issue === null || row.reopen)) {
    await create(write, id, note);
    [issue] = await tracker.issues([id]);
    if (!issue) throw failed(`bd create succeeded, but the database has no ${id}. Check bd's routing settings.`);
  }
  if (!issue) return id;
  if (note.state === 'merged' || note.state === 'closed') {
    await finish(write, issue, debt);
  } else {
    await addDependencies(tracker, write, id, debt);
    await update(write, issue, debt);
  }
  return id;
}
