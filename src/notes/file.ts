import { badUsage } from '../base/errors.ts';
import { checkText, limits, requireText } from '../base/limits.ts';
import { didYouMean, oneLine } from '../base/text.ts';
import type { Db } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { readSessionFile } from '../session/file.ts';
import { noteActivity } from '../session/row.ts';
import { addDependencies } from './dependencies.ts';
import { insertNote, type NewNote } from './insert.ts';
import { type Note, noteById, noteOf } from './note.ts';
import { enrolNote } from './owed.ts';
import { type ChangedNote, writeNote } from './transact.ts';

export interface NoteRequest {
  tool: string;
  kind: 'feature-request' | 'bug-report';
  title: string;
  body?: string;
  topic?: string;
  /** From 0, the most urgent, to 4. */
  priority?: number;
  /** Notes that must be merged or closed first. */
  after?: readonly string[];
}

const defaultPriority = 2;

export function checkPriority(priority: number): number {
  if (Number.isInteger(priority) && priority >= 0 && priority <= 4) return priority;
  throw badUsage('A priority is a whole number from 0, the most urgent, to 4.');
}

export function toolNamed(context: Context, name: string): Tool {
  const { tools } = context.config();
  const tool = tools.get(name);
  if (tool) return tool;
  const later = readSessionFile(context.paths) ? ' An edit to lull.ini takes effect at the next start.' : '';
  throw badUsage(
    `There is no [tool.${oneLine(name)}] in ${context.paths.config}. ${didYouMean(name, [...tools.keys()])}${later}`,
  );
}

function topicOf(topic: string | undefined): string | null {
  return topic?.trim() ? checkText('The topic', topic.trim(), limits.titleBytes) : null;
}

/** Queues work for a tool. While the factory is off, it waits for the next start. */
export async function fileNote(context: Context, request: NoteRequest): Promise<ChangedNote> {
  const tool = toolNamed(context, request.tool);
  const note: NewNote = {
    tool: tool.name,
    kind: request.kind,
    title: requireText('The title', request.title, limits.titleBytes),
    body: checkText('The body', request.body ?? ''),
    topic: topicOf(request.topic),
    state: 'queued',
    priority: checkPriority(request.priority ?? defaultPriority),
  };
  const catalog = await context.catalog();
  return writeNote(context, async (tx) => {
    const id = await insertNote(tx, note);
    await addDependencies(tx, id, request.after ?? [], { isNew: true });
    if (tool.tracker === 'beads') await enrolNote(tx, id, tool.name);
    if ((await noteById(tx, id)).state === 'queued') await noteActivity(tx, catalog.desk);
    return id;
  });
}

/** Keeps a text. It is no work for anyone, so it is `closed` from the start. */
export async function addNote(context: Context, text: string, topic?: string): Promise<Note> {
  const title = oneLine(requireText('The note', text), 1000);
  const note = { tool: null, kind: 'note', title, body: title === text ? '' : text, topic: topicOf(topic) } as const;
  const catalog = await context.catalog();
  const insert = async (tx: Db): Promise<Note> =>
    noteOf(await noteById(tx, await insertNote(tx, { ...note, state: 'closed', priority: defaultPriority })));
  return catalog.write(insert, { quiet: true });
}
