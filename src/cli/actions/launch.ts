import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { badUsage } from '../../base/errors.ts';
import type { Context } from '../../context.ts';
import { print, say } from '../command.ts';

export interface LaunchOptions {
  terminal?: boolean;
  role?: string;
}

export function sayIfStale({ problem }: { problem: string | null }): void {
  if (problem) say(`The identity is the one that was applied last. ${problem}`);
}

/** Node has put U+FFFD in place of any bytes that are not UTF-8, so the app would get another file's name. */
function refuseMangled(argv: string[]): void {
  if (argv.some((word) => word.includes('\ufffd')) && !isUtf8(readFileSync('/proc/self/cmdline')))
    throw badUsage('Cannot launch: the command is not UTF-8, which systemd needs. Rename the file, or use a script.');
}

export async function launchApp(
  context: Context,
  argv: string[],
  { terminal, role }: LaunchOptions = {},
): Promise<void> {
  if (argv.length > 0 === (role !== undefined))
    throw badUsage('Give either a command, as in "lull launch -- foot", or --role NAME.');
  refuseMangled(argv);
  const launched =
    role === undefined
      ? await (await import('../../desk/launch.ts')).launch(context, argv, { terminal })
      : await (await import('../../desk/role-session.ts')).launchRole(context, role);
  sayIfStale(launched);
  print(launched, ({ unit }) => unit);
}
