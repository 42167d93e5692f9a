import { join } from 'node:path';
import { badUsage } from '../base/errors.ts';
import type { Paths } from '../base/paths.ts';
import type { Config } from '../config/config.ts';
import { isUnfitForSystemd } from '../desk/identity.ts';
import type { ManagedFile } from './managed-files.ts';
import type { LullWords } from './record.ts';
import { boundVariables } from './units.ts';

const controls: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\t': '\\t', '\r': '\\r' };

/** The value of `Exec=`: each word is quoted for the launcher, and the whole is escaped again for the key file. */
function execValue(words: readonly string[]): string {
  const unfit = words.find((word) => /(?![\n\t\r])\p{Cc}/u.test(word) || isUnfitForSystemd(word));
  if (unfit)
    throw badUsage(`Cannot install: a menu entry cannot hold the control character in ${unfit}. Rename that folder.`);
  return words
    .map((word) => (/^[\w/.-]+$/.test(word) ? word : `"${word.replace(/["`$\\]/g, '\\$&')}"`))
    .join(' ')
    .replace(/[\\\n\t\r]/g, (character) => controls[character] ?? '')
    .replaceAll('%', '%%');
}

/** Start, status, stop, and one for each role. */
export function menuEntries(paths: Paths, config: Config, command: LullWords): ManagedFile[] {
  // GLib looks the first word up before it undoes `%%`, so that word cannot be a path of the user's.
  const exec = (...words: string[]): string =>
    `Exec=${execValue(['/usr/bin/env', ...boundVariables(paths), ...command, 'desk', 'menu', ...words])}`;
  const entry = (words: string[], name: string, comment: string, icon: string, ...more: string[]): ManagedFile => ({
    path: join(paths.dataHome, 'applications', `lull-${words.join('-')}.desktop`),
    text: [
      '[Desktop Entry]',
      'Type=Application',
      `Name=lull: ${name}`,
      `Comment=${comment}`,
      `Icon=${icon}`,
      'Categories=Development;',
      exec(...words),
      ...more,
      '',
    ].join('\n'),
  });
  const stopActions = [
    'Actions=drain;force;',
    ...['\n[Desktop Action drain]', 'Name=Stop after the running turns', exec('drain')],
    ...['\n[Desktop Action force]', 'Name=Stop now', exec('force')],
  ];
  return [
    entry(['start'], 'Start', 'Start the factory', 'media-playback-start'),
    entry(['status'], 'Status', 'Watch the factory in a terminal', 'utilities-system-monitor'),
    entry(['stop'], 'Stop', 'Stop the factory if nothing is busy', 'media-playback-stop', ...stopActions),
    ...[...config.roles.keys()].map((role) =>
      entry(['role', role], `${role} session`, "Work with this role's agent yourself", 'utilities-terminal'),
    ),
  ];
}
