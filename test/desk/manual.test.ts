import { expect, test } from 'vitest';
import { allCommands } from '../../src/cli/commands/all.ts';
import { commandPages } from '../../src/cli/manual/commands.ts';
import { LullCommand } from '../../src/cli/program.ts';
import { openDesk } from '../support/desk.ts';

/** Each prints what its shell offers at the end of the line in $LINE, with the script in ~/_lull. */
const askers = {
  bash: [
    '--norc',
    '-c',
    `. ./_lull; read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *' ' ]] && COMP_WORDS+=(''); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _lull; printf '%s\\n' "\${COMPREPLY[@]}"`,
  ],
  fish: ['--no-config', '-c', 'source _lull; complete --do-complete "$LINE" | cut -f1'],
  // zsh completes only in its line editor, so this presses Tab in a terminal and logs what each compadd matched.
  zsh: [
    '-fc',
    `zmodload zsh/zpty; zpty z zsh -fi
    zpty -w z 'fpath=(~ $fpath); autoload compinit; compinit -uD; comppostfuncs=(exit); : >offered'
    zpty -w z 'compadd() { local -a m; (( \${@[(I)-[ODA]]} )) || { builtin compadd -O m "$@"; print -l -- $m >>offered }; builtin compadd "$@" }'
    zpty -wn z "$LINE"$'\\t'; zpty -r z >/dev/null; sort -u offered`,
  ],
};

test.for(Object.keys(askers))('%s completes commands, subcommands, options and choices', async (shell) => {
  const desk = await openDesk({ manager: false });
  desk.write('_lull', (await desk.lull('completions', shell)).stdout);
  const offers = async (LINE) => {
    const { stdout, stderr } = await desk.run(shell, askers[shell], { env: { LINE, TERM: 'xterm' }, stdin: 'ignore' });
    expect(stderr).toBe('');
    return stdout.split('\n').filter(Boolean).sort();
  };
  expect(await offers('lull sta')).toEqual(['start', 'status']);
  expect(await offers('lull --json desk ')).toEqual(['apply', 'clear', 'show']);
  expect(await offers('lull stop --dr')).toEqual(['--drain', '--dry-run']);
  expect(await offers('lull completions ')).toEqual(['bash', 'fish', 'zsh']);
});

test('the man page renders without a warning, and has every command and option', async () => {
  const desk = await openDesk({ manager: false });
  const page = desk.write('lull.1', (await desk.lull('man')).stdout);
  const { stdout, stderr } = await desk.run('man', ['--warnings=w', '-l', page], { env: { MANWIDTH: '200' } });
  expect(stderr).toBe('');
  const program = new LullCommand('lull').enablePositionalOptions();
  allCommands(program, desk.context);
  const terms = commandPages(program).flatMap(({ path, options }) => [path, ...options.map(({ long }) => long)]);
  expect(terms.filter((term) => !stdout.includes(term))).toEqual([]);
  expect(stdout).not.toContain('install-sh');
});
