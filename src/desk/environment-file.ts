import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../self.ts';
import type { Variables } from './identity.ts';

export const environmentFileName = 'environment.d/60-lull.conf';

/** `$` expands in environment.d even after a backslash or inside single quotes. */
function quoted(value: string): string {
  return `"${value.replace(/["\\]/g, '\\$&').replaceAll('$', '$$$$')}"`;
}

/** The template of `environment.d/` with these variables in place of its blank ones. */
export function environmentFileText(variables: Variables): string {
  const comments = readFileSync(join(packageRoot, environmentFileName), 'utf8').replace(/^\w+=\n/gm, '');
  return Object.entries(variables).reduce((text, [name, value]) => `${text}${name}=${quoted(value)}\n`, comments);
}

/** Reads back what `environmentFileText` wrote. A line of another form gives its text as it stands. */
export function parseEnvironmentFile(text: string): Variables {
  const lines = text.matchAll(/(?<![^\n])(\w+)=(?:"((?:[^"\\]|\\.)*)"|([^\n]*))/gs);
  return Object.fromEntries(
    [...lines].map(([, name, inQuotes, bare]) => [name, bare ?? inQuotes?.replace(/\\(["\\])|\$(\$)/g, '$1$2')]),
  );
}
