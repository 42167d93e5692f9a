import type { Register } from '../command.ts';
import { registerAgents } from './agents.ts';
import { registerBeads } from './beads.ts';
import { registerCatalog } from './catalog.ts';
import { registerDeploy } from './deploy.ts';
import { registerDesk } from './desk.ts';
import { registerDoctor } from './doctor.ts';
import { registerFactory } from './factory.ts';
import { registerGoals } from './goals.ts';
import { registerInstall } from './install.ts';
import { registerMail } from './mail.ts';
import { registerManual } from './manual.ts';
import { registerNotes } from './notes.ts';

const groups = [
  ['The factory:', registerFactory],
  ['Work:', registerNotes],
  ['Work:', registerGoals],
  ['Work:', registerMail],
  ['Work:', registerAgents],
  ['The desk:', registerInstall],
  ['The desk:', registerDoctor],
  ['The desk:', registerManual],
  ['The desk:', registerDesk],
  ['Upkeep:', registerBeads],
  ['Upkeep:', registerCatalog],
  ['Upkeep:', registerDeploy],
] as const;

export const allCommands: Register = (program, context) => {
  for (const [heading, register] of groups) register(program.commandsGroup(heading), context);
};
