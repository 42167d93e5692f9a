// An esbuild plugin that keeps libraries from loading, at every start, what lull seldom or never has them use.

/** Large libraries that get a file each, which is read only when it is imported. */
export const vendored = { pg: 'pg', mysql2: 'mysql2/promise', execa: 'execa', kysely: 'kysely' };

/** A module whose functions load the real one at their first call. */
const onFirstCall = (module, ...names) =>
  names.map((name) => `export const ${name} = (...args) => require('${module}').${name}(...args);`).join('');

/** By library: what it gets in place of each of these imports. */
const standIns = {
  commander: { 'node:child_process': onFirstCall('node:child_process', 'spawn') },
  'dbus-next': {
    'node:child_process': onFirstCall('node:child_process', 'execFile', 'spawn'),
    'node:crypto': onFirstCall('node:crypto', 'createHash', 'randomBytes'),
    'node:fs/promises': onFirstCall('node:fs/promises', 'access', 'readFile', 'stat'),
    'node:assert': `export default (value) => value || require('node:assert')(value);`,
    // XML serves introspection. lull has no objects to show, and looks at no one else's.
    'fast-xml-builder': `export default class { build() { return '<node/>'; } }`,
    'fast-xml-parser': 'export class XMLParser {}',
  },
  // No handler can run during a synchronous write, and one that is installed around it swallows a stop's SIGTERM.
  'write-file-atomic': {
    'signal-exit': 'exports.onExit = () => () => {};',
    worker_threads: 'exports.threadId = 0;',
  },
  // It would search a dozen folders. package.json pins the version, as the addon must match the bundled half.
  'better-sqlite3': { bindings: `module.exports = () => require('better-sqlite3/build/Release/better_sqlite3.node');` },
};

export const leanLibraries = {
  name: 'lean-libraries',
  setup(bundler) {
    for (const [name, specifier] of Object.entries(vendored)) {
      bundler.onResolve({ filter: new RegExp(`^${specifier}$`) }, () => ({
        path: `./vendor-${name}.cjs`,
        external: true,
      }));
    }
    for (const [library, imports] of Object.entries(standIns)) {
      const filter = new RegExp(`^(${Object.keys(imports).join('|')})$`);
      bundler.onResolve({ filter }, ({ path, importer }) =>
        importer.includes(`/node_modules/${library}/`) ? { path, namespace: library } : undefined,
      );
      bundler.onLoad({ filter, namespace: library }, ({ path }) => ({ contents: imports[path] }));
    }
  },
};
