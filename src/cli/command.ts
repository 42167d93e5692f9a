import type { Command } from 'commander';
import { printable } from '../base/text.ts';
import type { Context } from '../context.ts';

export interface JsonOption {
  json?: boolean;
}

/** Adds commands to the program. Actions import what they need, so that no command pays for another's code. */
export type Register = (program: Command, context: Context) => void;

function printableValue<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (_, each: unknown) => (typeof each === 'string' ? printable(each) : each));
}

let jsonAnywhere = false;

/** `--json` may stand before a subcommand as well as after it. */
export function noteJsonOption(given: boolean | undefined): void {
  jsonAnywhere ||= given ?? false;
}

export function wantsJson(): boolean {
  return jsonAnywhere;
}

/** Prints a command's result: as JSON, or through `render`, which gets it with control characters made harmless. */
export function print<T>(value: T, render: (value: T) => string): void {
  const text = wantsJson() ? JSON.stringify(value) : render(printableValue(value));
  if (text) process.stdout.write(`${text}\n`);
}

/** As `print` for a list of any length, in pages that are not empty. `render` must make its text `printable`. */
export async function printPages<T>(pages: AsyncIterable<T[]>, render: (page: T[]) => string): Promise<void> {
  let isFirst = true;
  for await (const page of pages) {
    const text = wantsJson() ? (isFirst ? '[' : ',') + JSON.stringify(page).slice(1, -1) : `${render(page)}\n`;
    await new Promise((resolve) => process.stdout.write(text, resolve));
    isFirst = false;
  }
  if (isFirst) print([], render);
  else if (wantsJson()) process.stdout.write(']\n');
}

/** Progress and remarks, on stderr. */
export function say(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}
