import { cpSync, existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import metadata from '../../package.json' with { type: 'json' };
import { packageRoot } from '../self.ts';

/** All that the bundles load from outside, each a dependency of the one before it, without the sources of SQLite. */
const modules = {
  'better-sqlite3': ['package.json', 'LICENSE', 'lib', 'build/Release/better_sqlite3.node'],
  bindings: ['.'],
  'file-uri-to-path': ['package.json', 'LICENSE', 'index.js'],
};

function copy(from: string, to: string, names: readonly string[]): void {
  for (const name of names.filter((each) => existsSync(join(from, each))))
    cpSync(join(from, name), join(to, name), { recursive: true, dereference: true });
}

/** Fills a folder with a lull that needs nothing but Node. */
export function stageTree(folder: string): void {
  copy(packageRoot, folder, ['package.json', 'README.md', 'LICENSE', ...metadata.files]);
  let owner = packageRoot;
  for (const [name, files] of Object.entries(modules)) {
    owner = dirname(createRequire(join(owner, 'package.json')).resolve(`${name}/package.json`));
    copy(owner, join(folder, 'node_modules', name), files);
  }
}
