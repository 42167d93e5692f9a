import { Argument } from 'commander';
import { print, type Register } from '../command.ts';

export const registerManual: Register = (program) => {
  program
    .command('completions')
    .description("print a shell's completion script")
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(async (shell: 'bash' | 'zsh' | 'fish') =>
      print((await import('../manual/completions.ts')).completions[shell](program), (text) => text.trimEnd()),
    );
  program
    .command('man')
    .description('print the man page; read it with "lull man | man -l -"')
    .action(async () => print((await import('../manual/man-page.ts')).manPage(program), (text) => text.trimEnd()));
};
