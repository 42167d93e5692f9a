import type { Command } from 'commander';
import metadata from '../../package.json' with { type: 'json' };
import type { Context } from '../context.ts';
import { LullCommand, noteJsonOption } from './command.ts';
import { registerAgents } from './commands/agents.ts';
import { registerBeads } from './commands/beads.ts';
import { registerCatalog } from './commands/catalog.ts';
import { registerDeploy } from './commands/deploy.ts';
import { registerDesk } from './commands/desk.ts';
import { registerFactory } from './commands/factory.ts';
import { registerGoals } from './commands/goals.ts';
import { registerInternal } from './commands/internal.ts';
import { registerMail } from './commands/mail.ts';
import { registerNotes } from './commands/notes.ts';

const groups = [
  ['The factory:', registerFactory],
  ['Work:', registerNotes],
  ['Work:', registerGoals],
  ['Work:', registerMail],
  ['Work:', registerAgents],
  ['The desk:', registerDesk],
  ['Upkeep:', registerBeads],
  ['Upkeep:', registerCatalog],
  ['Upkeep:', registerDeploy],
  ['Upkeep:', registerInternal],
] as const;

export function buildProgram(context: Context): Command {
  const program = new LullCommand('lull')
    .description(metadata.description)
    .version(metadata.version)
    .option('--json', 'print one JSON value')
    .enablePositionalOptions()
    .exitOverride()
    .hook('preAction', (_, command) => noteJsonOption(command));
  for (const [heading, register] of groups) register(program.commandsGroup(heading), context);
  return program;
}
