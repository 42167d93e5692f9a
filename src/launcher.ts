// The `lull` executable. It runs a bundle through V8's code cache, as compiling takes longer than most commands do.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** The names that programs.ts exports. */
declare const PROGRAMS: string[];

const [first = '', second = ''] = process.argv.slice(2).filter((word) => word !== '--json');
const command = (first === 'internal' ? `${first}-${second}` : first).replace(/[^a-z-]/g, '').slice(0, 24);
const filename = `${import.meta.dirname}/${PROGRAMS.includes(command) ? command : 'cli'}.cjs`;
const bundle = readFileSync(filename, 'utf8');
const cacheDir = `${process.env.XDG_RUNTIME_DIR}/lull/code-cache`;
// V8 checks only a source's length. The digest comes from the bundle itself, as an upgrade may have swapped it just now.
const cacheFile = `${cacheDir}/${bundle.slice(2, 18)}-${process.version}-${command}`;

/** The cache only saves time, so a missing, read-only or full runtime folder is no error. */
function withCache<T>(use: () => T): T | undefined {
  try {
    return process.env.XDG_RUNTIME_DIR?.startsWith('/') ? use() : undefined;
  } catch {
    return undefined;
  }
}

const cachedData = withCache(() => readFileSync(cacheFile));
const script = new Script(`(function(require,__filename,__dirname){${bundle}\n})`, { filename, cachedData });

function saveCache(): void {
  withCache(() => {
    mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  });
}

// A cache holds only the functions that have run, and a first run may have taken a rare path. Now and then one adds to it.
const isStale = !cachedData || script.cachedDataRejected || Math.random() < 1 / 16;
// Services never exit, and say when.
if (isStale) process.once('exit', saveCache).once('lull:ready' as 'exit', saveCache);
// A library's notices to programmers, as pg's about ~/.pgpass, are no news for the person at the command line.
process.noDeprecation = true;
script.runInThisContext()(require, filename, import.meta.dirname);
