import { oneLine, printable } from '../../base/text.ts';
import { formatDuration } from '../../base/time.ts';
import type { Note } from '../../notes/note.ts';
import type { GateEvidence, NoteDetails } from '../../notes/query.ts';
import { lines, localTime, paint, table } from '../format.ts';

export function renderNotes(notes: Note[]): string {
  if (notes.length === 0) return 'No notes. File one with: lull tool NAME feature-request "TITLE"';
  return table(
    notes.map(({ id, kind, state, topic, title }) => [
      id,
      kind === 'note' ? kind : state,
      printable(oneLine(topic ? `[${topic}] ${title}` : title)),
    ]),
  );
}

export function renderNote(note: Note): string {
  return renderNotes([note]);
}

function renderGate({ commit, command, outcome, exit, output, at, durationMs }: GateEvidence): string {
  const facts = [localTime(at), commit.slice(0, 10), command, `exit ${exit ?? 'none'}`, formatDuration(durationMs)];
  const end = output
    .trimEnd()
    .split('\n')
    .slice(outcome === 'passed' ? -5 : -30)
    .join('\n');
  return lines(
    `\nGate ${paint(outcome === 'passed' ? 'green' : 'red', outcome)} · ${facts.join(' · ')}`,
    end !== '' && end.replace(/^/gm, '  '),
  );
}

export function renderNoteDetails(note: NoteDetails): string {
  const run = note.runs.at(-1);
  const facts = [
    ['State', note.state],
    ['Detail', run?.parked ?? note.detail],
    ['Filed', `${localTime(note.createdAt)} · ${note.kind} · priority ${note.priority}`],
    ['Topic', note.topic],
    ['After', note.after.join(', ')],
    ['Bead', note.bead],
    ['Commit', note.commit],
    ['Branch', run?.state !== 'merged' && run?.branch && `${run.branch} in ${run.worktree}`],
  ].filter((row): row is string[] => Boolean(row[1]));
  return lines(
    `${paint('bold', note.id)}  ${note.title}`,
    table(facts, '  '),
    note.body !== '' && `\n${note.body}`,
    ...note.gates.map(renderGate),
  );
}
