// The `lull` executable. It runs a bundle through V8's code cache, as compiling takes longer than most commands do.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** A digest of the bundles. V8 checks only a source's length, so the cache's name must carry the rest. */
declare const BUILD_ID: string;

const [first = '', second = ''] = process.argv.slice(2);
const command = (first === 'internal' ? second : first).replace(/[^a-z-]/g, '').slice(0, 24);
const filename = `${import.meta.dirname}/${first === 'internal' && second === 'job' ? 'job' : 'cli'}.cjs`;
const cacheDir = `${process.env.XDG_RUNTIME_DIR}/lull/code-cache`;
const cacheFile = `${cacheDir}/${BUILD_ID}-${process.version}-${command}`;

/** The cache only saves time, so a missing, read-only or full runtime folder is no error. */
function withCache<T>(use: () => T): T | undefined {
  try {
    return process.env.XDG_RUNTIME_DIR?.startsWith('/') ? use() : undefined;
  } catch {
    return undefined;
  }
}

const cachedData = withCache(() => readFileSync(cacheFile));
const source = `(function(require,module,__filename,__dirname){${readFileSync(filename, 'utf8')}\n})`;
const script = new Script(source, { filename, cachedData });

function saveCache(): void {
  withCache(() => {
    mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  });
}

// Saved after the work, when every function that the command needs has been compiled. Services never exit, and say when.
if (!cachedData || script.cachedDataRejected) process.once('exit', saveCache).once('lull:ready' as 'exit', saveCache);
script.runInThisContext()(require, {}, filename, import.meta.dirname);
