import type { Command, Option } from 'commander';

export interface CommandPage {
  /** `lull desk apply` */
  path: string;
  command: Command;
  subcommands: Command[];
  options: Option[];
}

/** Every command that the help shows, each before its subcommands. */
export function commandPages(command: Command, path = command.name()): CommandPage[] {
  const help = command.createHelp();
  const subcommands = help.visibleCommands(command).filter((each) => each.name() !== 'help');
  return [
    { path, command, subcommands, options: help.visibleOptions(command) },
    ...subcommands.flatMap((each) => commandPages(each, `${path} ${each.name()}`)),
  ];
}
