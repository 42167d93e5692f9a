import { cpSync, existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import metadata from '../../package.json' with { type: 'json' };
import { packageRoot } from '../self.ts';

/** All that the bundles load from outside. */
const addon = 'better-sqlite3/build/Release/better_sqlite3.node';

function copy(from: string, to: string, names: readonly string[]): void {
  for (const name of names.filter((each) => existsSync(join(from, each))))
    cpSync(join(from, name), join(to, name), { recursive: true, dereference: true });
}

/** Fills a folder with a lull that needs nothing but Node. */
export function stageTree(folder: string): void {
  copy(packageRoot, folder, ['package.json', 'README.md', 'LICENSE', ...metadata.files]);
  const modules = dirname(dirname(createRequire(import.meta.filename).resolve('better-sqlite3/package.json')));
  copy(modules, join(folder, 'node_modules'), [addon, 'better-sqlite3/package.json', 'better-sqlite3/LICENSE']);
}
