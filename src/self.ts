import { dirname, join } from 'node:path';

/** The folder that holds package.json. This file and every bundle sit one level below it. */
export const packageRoot: string = dirname(import.meta.dirname);

/** The words that run this lull, whatever `PATH` holds. */
export const selfCommand: readonly [node: string, script: string] = [
  process.execPath,
  join(packageRoot, 'dist', 'lull.cjs'),
];
