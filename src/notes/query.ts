import { sql } from 'kysely';
import { iso } from '../base/time.ts';
import type { NoteState, Row } from '../catalog/schema.ts';
import type { Context } from '../context.ts';
import { type Note, noteById, noteOf } from './note.ts';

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

/** Oldest first. */
export async function listNotes(context: Context, filter: NoteFilter = {}): Promise<Note[]> {
  const catalog = await context.catalog();
  const rows = await catalog.read((tx) => {
    let query = tx
      .selectFrom('notes')
      .select([
        'id',
        'tool',
        'kind',
        'title',
        'topic',
        'state',
        'priority',
        'bead',
        'detail',
        'merged_commit',
        'created_at',
        'updated_at',
      ])
      .where((eb) => eb.and({ state: filter.state, tool: filter.tool }))
      .orderBy('seq', 'desc');
    if (filter.topic !== undefined) query = query.where(sql<boolean>`lower(topic) = lower(${filter.topic})`);
    for (const word of filter.search?.split(/\s+/).filter(Boolean) ?? []) {
      const pattern = `%${word.replace(/[!%_]/g, '!$&')}%`;
      query = query.where(
        sql<boolean>`lower(title || ' ' || coalesce(topic, '') || ' ' || body) like lower(${pattern}) escape '!'`,
      );
    }
    return (filter.limit === undefined ? query : query.limit(filter.limit)).execute();
  });
  return rows.reverse().map(noteOf);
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
