// The `lull` executable. It runs bundles through V8's code cache, as compiling takes longer than most commands do.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** The names that programs.ts exports. */
declare const PROGRAMS: string[];

const [first = '', second] = process.argv.slice(2).filter((word) => word !== '--json');
const isPlain = second === (first === 'launch' ? '--' : undefined);
const wanted = first === 'internal' ? `internal-${second}` : `${isPlain ? 'plain' : 'command'}-${first}`;
const program = PROGRAMS.includes(wanted) ? wanted : 'cli';
/** Each command has a cache of its own, so that none reads the code of another. */
const cacheName = wanted.replace(/[^a-z-]/g, '').slice(0, 32);
const cacheDir = `${process.env.XDG_RUNTIME_DIR}/lull/code-cache`;

// A cache holds only the functions that have run, and a first run may have taken a rare path. Now and then one adds to it.
const addsToCache = Math.random() < 1 / 16;

/** The cache only saves time, so a missing, read-only or full runtime folder is no error. */
function withCache<T>(use: () => T): T | undefined {
  try {
    return process.env.XDG_RUNTIME_DIR?.startsWith('/') ? use() : undefined;
  } catch {
    return undefined;
  }
}

function runBundle(name: string): unknown {
  const filename = `${import.meta.dirname}/${name}`;
  // The build leaves only ASCII, which needs no decoding.
  const bundle = readFileSync(filename, 'latin1');
  // V8 checks only a source's length. The digest comes from the bundle itself, as an upgrade may have swapped it just now.
  const cacheFile = `${cacheDir}/${bundle.slice(2, 18)}-${process.version}-${cacheName}`;
  const cachedData = withCache(() => readFileSync(cacheFile));
  const script = new Script(`(function(module,require,__filename,__dirname){${bundle}\n})`, { filename, cachedData });
  const save = (): void =>
    withCache(() => {
      mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
      writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
      renameSync(`${cacheFile}.${process.pid}`, cacheFile);
    });
  // Services never exit, and say when.
  if (!cachedData || script.cachedDataRejected || addsToCache)
    process.once('exit', save).once('lull:looked' as 'exit', save);
  const module = { exports: {} };
  script.runInThisContext()(module, load, filename, import.meta.dirname);
  return module.exports;
}

const loaded = new Map<string, unknown>();

/** The bundles' `require`. */
function load(name: string): unknown {
  if (!loaded.has(name)) loaded.set(name, name.startsWith('./') ? runBundle(name.slice(2)) : require(name));
  return loaded.get(name);
}

// A library's notices to programmers, as pg's about ~/.pgpass, are no news for the person at the command line.
process.noDeprecation = true;
runBundle(`${program}.cjs`);
