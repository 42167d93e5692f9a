// Builds dist/: the launcher, the bundles that it runs, and the library.
import { createHash } from 'node:crypto';
import { chmodSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

const common = { bundle: true, platform: 'node', target: 'node20.19', logLevel: 'warning' };
const commonJs = {
  ...common,
  format: 'cjs',
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  // A script that is compiled from V8's code cache cannot use a real import().
  supported: { 'dynamic-import': false },
  define: { 'import.meta.dirname': '__dirname', 'import.meta.filename': '__filename' },
  external: ['better-sqlite3', 'pg-native', 'cloudflare:sockets'],
};

/** Large libraries that most commands never use get a file each, which is read only when it is imported. */
const vendored = { pg: 'pg', mysql2: 'mysql2/promise', pino: 'pino' };
const vendorFiles = {
  name: 'vendor-files',
  setup(bundler) {
    for (const [name, specifier] of Object.entries(vendored)) {
      bundler.onResolve({ filter: new RegExp(`^${specifier}$`) }, () => ({
        path: `./vendor-${name}.cjs`,
        external: true,
      }));
    }
  },
};

const programs = { cli: 'src/cli/main.ts', job: 'src/jobs/main.ts' };

await Promise.all([
  build({ ...commonJs, entryPoints: programs, plugins: [vendorFiles] }),
  ...Object.entries(vendored).map(([name, specifier]) =>
    build({
      ...commonJs,
      outdir: undefined,
      outfile: `dist/vendor-${name}.cjs`,
      stdin: { contents: `module.exports = require('${specifier}')`, resolveDir: '.' },
    }),
  ),
  build({ ...common, format: 'esm', packages: 'external', entryPoints: ['src/index.ts'], outdir: 'dist' }),
  build({ ...common, format: 'esm', entryPoints: { 'pi-extension': 'src/pi/extension.ts' }, outdir: 'dist' }),
]);

const digest = createHash('sha256');
for (const name of Object.keys(programs)) digest.update(readFileSync(`dist/${name}.cjs`));
await build({
  ...commonJs,
  entryPoints: { lull: 'src/launcher.ts' },
  banner: { js: '#!/usr/bin/env node' },
  define: { ...commonJs.define, BUILD_ID: JSON.stringify(digest.digest('hex').slice(0, 16)) },
});
chmodSync('dist/lull.cjs', 0o755);
