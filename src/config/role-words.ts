import { parse } from 'shell-quote';
import type { Role } from './config.ts';

/** The words of a role's command and arguments as a shell would split them. Of the variables, only `HOME` is known. */
export function roleWords({ command = '', args = '' }: Role, home: string): string[] {
  const words = parse(`${command} ${args}`, (name) => (name === 'HOME' ? home : `$${name}`));
  return words.filter((word) => typeof word === 'string');
}
