import { Argument, Option } from 'commander';
import type { NoteRequest } from '../../notes/file.ts';
import { noteStates } from '../../notes/note.ts';
import type { NoteFilter } from '../../notes/query.ts';
import type { ChangedNote } from '../../notes/transact.ts';
import { readSessionFile } from '../../session/file.ts';
import { print, printPages, type Register, say, wantsJson } from '../command.ts';
import { collect, textOrStdin, wholeNumberArgument } from '../input.ts';
import { renderNote, renderNoteDetails, renderNotes } from '../render/notes.ts';

type Changes = typeof import('../../notes/change.ts');

function printNote(note: ChangedNote): void {
  print(note, renderNote);
  if (note.owed) say(`${note.id} is kept, and the outbox will bring it to Beads. ${note.owed}`);
}

async function printChange(change: (changes: Changes) => Promise<ChangedNote>): Promise<void> {
  printNote(await change(await import('../../notes/change.ts')));
}

export const registerNotes: Register = (program, context) => {
  program
    .command('tool')
    .description('file a feature request or a bug report for a tool')
    .argument('<name>', 'a [tool.NAME] of lull.ini')
    .addArgument(new Argument('<kind>').choices(['feature-request', 'bug-report']))
    .argument('<title>')
    .option('--body <text>', 'the details; "-" reads stdin')
    .option('--topic <topic>', 'a word to find it by')
    .option('--after <note>', 'wait for this note; may be repeated', collect)
    .option('--priority <0-4>', '0 is taken first (default: 2)', wholeNumberArgument)
    .action(async (tool: string, kind: NoteRequest['kind'], title: string, options: Partial<NoteRequest>) => {
      const body = await textOrStdin('The body', options.body ?? '');
      const { fileNote } = await import('../../notes/file.ts');
      printNote(await fileNote(context, { ...options, tool, kind, title, body }));
      if (!wantsJson() && !readSessionFile(context.paths)) say('The factory is off. The note waits for "lull start".');
    });

  const note = program.command('note').description('list, read and change notes');
  note
    .command('list')
    .description('list notes, oldest first')
    .addOption(new Option('--state <state>', 'only in this state').choices(noteStates))
    .option('--tool <name>', 'only of this tool')
    .option('--topic <topic>', 'only with this topic')
    .option('--search <words>', 'only with all these words in their text')
    .option('--limit <count>', 'only the newest so many', wholeNumberArgument)
    .action(async (filter: NoteFilter) =>
      printPages((await import('../../notes/query.ts')).notePages(context, filter), renderNotes),
    );
  note
    .command('show <id>')
    .description('show a note with its branch and gate evidence')
    .action(async (id: string) =>
      print(await (await import('../../notes/query.ts')).showNote(context, id), renderNoteDetails),
    );
  note
    .command('add <text>')
    .description('keep a text that is no work; "-" reads stdin')
    .option('--topic <topic>', 'a word to find it by')
    .action(async (text: string, { topic }: { topic?: string }) => {
      const { addNote } = await import('../../notes/file.ts');
      print(await addNote(context, await textOrStdin('The note', text), topic), renderNote);
    });
  note
    .command('retry <id>')
    .description('take a failed note, or a parked merge, up again')
    .action((id: string) => printChange(({ retryNote }) => retryNote(context, id)));
  note
    .command('close <id>')
    .description('give a note up; its branch is kept')
    .action((id: string) => printChange(({ closeNote }) => closeNote(context, id)));
  note
    .command('after <id> <others...>')
    .description('make a note wait for others')
    .action((id: string, others: string[]) => printChange(({ orderNote }) => orderNote(context, id, others)));
  note
    .command('priority <id>')
    .description("change a note's priority")
    .argument('<0-4>', '0 is taken first', wholeNumberArgument)
    .action((id: string, priority: number) => printChange(({ setPriority }) => setPriority(context, id, priority)));
};
