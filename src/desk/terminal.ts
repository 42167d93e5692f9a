import { basename } from 'node:path';
import { failed } from '../base/errors.ts';
import { findProgram } from './programs.ts';

/** In order of preference, each with the words that go before a command. */
const terminals = new Map([
  ['xdg-terminal-exec', []],
  ['x-terminal-emulator', ['-e']],
  ['foot', []],
  ['kitty', []],
  ['alacritty', ['-e']],
  ['ghostty', ['-e']],
  ['wezterm', ['start', '--']],
  ['ptyxis', ['--']],
  ['gnome-terminal', ['--']],
  ['konsole', ['-e']],
  ['xfce4-terminal', ['-x']],
  ['xterm', ['-e']],
]);

/** The words that open a terminal on the command that follows them. `chosen` is the value of `TERMINAL`. */
export function terminalCommand(chosen: string | undefined, searchPath: string): string[] {
  const choices = chosen ? [[chosen], chosen.trim().split(/\s+/)] : [...terminals.keys()].map((name) => [name]);
  for (const [name = '', ...options] of choices) {
    const program = findProgram(name, searchPath);
    if (!program) continue;
    const before = terminals.get(basename(name)) ?? ['-e'];
    return [program, ...options, ...before.filter((word) => !options.includes(word))];
  }
  const why = chosen ? `TERMINAL is "${chosen}", which is not on PATH` : 'none is on PATH';
  throw failed(`Cannot open a terminal: ${why}. Install one, or set TERMINAL under [desk.env] in lull.ini.`);
}
