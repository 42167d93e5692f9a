import type { Command } from 'commander';
import { type CommandPage, commandPages } from './commands.ts';

/** Text that roff shows as it is. */
function roff(text: string): string {
  const escaped = text.replaceAll('\\', '\\e').replaceAll('-', '\\-').replaceAll("'", '\\(aq');
  return escaped
    .replace(/^\./gm, '\\&.')
    .replace(/[^\n -~]/gu, (each) => `\\[u${each.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}]`);
}

function terms(rows: [term: string, text: string][]): string[] {
  return rows.map(([term, text]) => `.TP\n\\fB${roff(term)}\\fR\n${roff(text) || '\\&'}`);
}

function section({ path, command, options }: CommandPage): string[] {
  const help = command.createHelp();
  const usage = help.subcommandTerm(command).replace(/^\S+( \[options\])?/, path);
  const details = terms([
    ...command.registeredArguments
      .map((each): [string, string] => [each.name(), help.argumentDescription(each)])
      .filter(([, text]) => text),
    ...options
      .filter(({ long }) => long !== '--json' && long !== '--help')
      .map((each): [string, string] => [each.flags, help.optionDescription(each)]),
  ]);
  return [...terms([[usage, command.description()]]), ...(details.length > 0 ? ['.RS', ...details, '.RE'] : [])];
}

/** lull(1), with every command of the program. */
export function manPage(program: Command): string {
  return [
    `.TH LULL 1 "" "lull ${program.version()}" "User Commands"`,
    '.nh\n.ad l',
    '.SH NAME',
    'lull \\- run a fleet of coding agents, and turn it off when nothing is left to do',
    '.SH SYNOPSIS',
    '\\fBlull\\fR \\fIcommand\\fR [\\fIoptions\\fR]',
    '.SH DESCRIPTION',
    roff(`${program.description()}.`),
    roff('Begin with "lull init" in a repository, then "lull install" and "lull start".'),
    '.SH OPTIONS',
    ...terms([
      ['--json', 'with any command: print one JSON value; errors and progress go to stderr'],
      ['-h, --help', 'with any command: print its usage'],
      ['-V, --version', 'print the version'],
    ]),
    '.SH COMMANDS',
    ...commandPages(program).slice(1).flatMap(section),
    '.SH EXIT STATUS',
    ...terms([
      ['0', 'done, or already so'],
      ['1', 'failed'],
      ['2', 'bad usage or configuration'],
      ['3', 'the factory is off (status only)'],
      ['4', 'refused by a guard; nothing was changed'],
    ]),
    '.SH FILES',
    ...terms([
      ['$XDG_CONFIG_HOME/lull/lull.ini', 'the configuration'],
      ['$XDG_STATE_HOME/lull/', 'the catalog, worktrees and logs'],
      ['$XDG_CONFIG_HOME/environment.d/60-lull.conf', "the desk's identity"],
    ]),
    '.SH SEE ALSO',
    '\\fBsystemctl\\fR(1), \\fBenvironment.d\\fR(5), \\fBuwsm\\fR(1), and the folder docs in the package',
    '',
  ].join('\n');
}
