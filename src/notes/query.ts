import { type Expression, type ExpressionBuilder, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { iso } from '../base/time.ts';
import type { Db, NoteState, Row, Tables } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { type Note, noteById, noteOf } from './note.ts';
import { finishedStates } from './state.ts';

export interface NoteFilter {
  state?: NoteState;
  tool?: string;
  topic?: string;
  /** Words that must all stand in the title, the body or the topic. */
  search?: string;
  /** Only the newest so many. */
  limit?: number;
}

export interface GateEvidence {
  commit: string;
  command: string;
  outcome: Row<'gates'>['outcome'];
  exit: number | null;
  output: string;
  at: string;
  durationMs: number;
}

export interface NoteDetails extends Note {
  body: string;
  after: string[];
  runs: Pick<Row<'runs'>, 'id' | 'seat' | 'state' | 'worktree' | 'branch' | 'head' | 'parked' | 'bounces'>[];
  gates: GateEvidence[];
}

const pageSize = 5000;

function matching(eb: ExpressionBuilder<Tables, 'notes'>, filter: NoteFilter): Expression<SqlBool> {
  const { state, tool, topic, search = '' } = filter;
  const words = search.split(/\s+/).filter(Boolean);
  const patterns = words.map((word) => `%${word.replace(/[!%_]/g, '!$&')}%`);
  // Most notes are finished. Through the index on `state`, each page would read them all.
  const isCommon = finishedStates.some((each) => each === state);
  return eb.and([
    isCommon ? sql<SqlBool>`state || '' = ${state}` : eb.and({ state }),
    eb.and({ tool }),
    ...(topic === undefined ? [] : [sql<SqlBool>`lower(topic) = lower(${topic})`]),
    ...patterns.map(
      (pattern) =>
        sql<SqlBool>`lower(title || ' ' || coalesce(topic, '') || ' ' || body) like lower(${pattern}) escape '!'`,
    ),
  ]);
}

/** Oldest first, a page at a time, so that memory does not grow with the catalog. No page is empty. */
export async function* notePages(context: Context, filter: NoteFilter = {}): AsyncGenerator<Note[]> {
  const catalog = await context.catalog();
  const { limit } = filter;
  const notes = (tx: Db): SelectQueryBuilder<Tables, 'notes', { seq: number }> =>
    tx
      .selectFrom('notes')
      .select('seq')
      .where((eb) => matching(eb, filter));
  const leftOut =
    limit === undefined
      ? undefined
      : await catalog.read((tx) => notes(tx).orderBy('seq', 'desc').limit(1).offset(limit).executeTakeFirst());
  for (let after = leftOut?.seq ?? 0; ; ) {
    const rows = await catalog.read((tx) =>
      notes(tx)
        .select(['id', 'tool', 'kind', 'title', 'topic', 'state', 'priority', 'bead', 'detail'])
        .select(['merged_commit', 'created_at', 'updated_at'])
        .where('seq', '>', after)
        .orderBy('seq')
        .limit(pageSize)
        .execute(),
    );
    if (rows.length > 0) yield rows.map(noteOf);
    if (rows.length < pageSize) return;
    after = rows.at(-1)?.seq ?? after;
  }
}

export async function listNotes(context: Context, filter: NoteFilter = {}): Promise<Note[]> {
  const notes: Note[] = [];
  for await (const page of notePages(context, filter)) notes.push(...page);
  return notes;
}

export async function showNote(context: Context, id: string): Promise<NoteDetails> {
  const catalog = await context.catalog();
  return catalog.read(async (tx) => {
    const note = await noteById(tx, id);
    const after = await tx.selectFrom('note_dependencies').select('after_note').where('note', '=', id).execute();
    const runs = await tx
      .selectFrom('runs')
      .select(['id', 'seat', 'state', 'worktree', 'branch', 'head', 'parked', 'bounces'])
      .where('note', '=', id)
      .orderBy('id')
      .execute();
    const gates = await tx
      .selectFrom('gate_notes')
      .innerJoin('gates', 'gates.id', 'gate')
      .select([
        'commit_id as commit',
        'command',
        'outcome',
        'exit_code as exit',
        'output',
        'started_at as at',
        'duration_ms as durationMs',
      ])
      .where('note', '=', id)
      .orderBy('gate')
      .execute();
    return {
      ...noteOf(note),
      body: note.body,
      after: after.map(({ after_note }) => after_note),
      runs,
      gates: gates.map((gate) => ({ ...gate, at: iso(gate.at) })),
    };
  });
}
