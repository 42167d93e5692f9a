// Builds dist/: the launcher, a bundle for each program, the library and the pi extension.
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { leanLibraries, vendored } from './lean-libraries.mjs';

const common = { bundle: true, platform: 'node', target: 'node20.19', logLevel: 'warning' };
const commonJs = {
  ...common,
  format: 'cjs',
  minify: true,
  legalComments: 'eof',
  // A script that is compiled from V8's code cache cannot use a real import().
  supported: { 'dynamic-import': false },
  define: { 'import.meta.dirname': '__dirname', 'import.meta.filename': '__filename' },
  external: ['*.node', 'pg-native', 'cloudflare:sockets'],
};

const { metafile } = await build({ entryPoints: ['src/programs.ts'], format: 'esm', write: false, metafile: true });
const programs = Object.values(metafile.outputs)[0].exports;

/** A bundle's first line is its digest, which names its code cache. */
async function buildProgram(name) {
  const contents = `import { '${name}' as program } from './src/programs.ts'; program();`;
  const { outputFiles } = await build({
    ...commonJs,
    stdin: { contents, resolveDir: '.' },
    plugins: [leanLibraries],
    // Kysely freezes each of its node types, which would keep the unused ones in the bundle.
    pure: ['freeze'],
    write: false,
  });
  const [{ text }] = outputFiles;
  writeFileSync(`dist/${name}.cjs`, `//${createHash('sha256').update(text).digest('hex').slice(0, 16)}\n${text}`);
}

mkdirSync('dist', { recursive: true });
await Promise.all([
  ...programs.map(buildProgram),
  ...Object.entries(vendored).map(([name, specifier]) =>
    build({
      ...commonJs,
      outfile: `dist/vendor-${name}.cjs`,
      stdin: { contents: `module.exports = require('${specifier}')`, resolveDir: '.' },
    }),
  ),
  build({
    ...commonJs,
    entryPoints: ['src/launcher.ts'],
    outfile: 'dist/lull.cjs',
    banner: { js: '#!/usr/bin/env node' },
    define: { ...commonJs.define, PROGRAMS: JSON.stringify(programs) },
  }),
  build({ ...common, format: 'esm', packages: 'external', entryPoints: ['src/index.ts'], outdir: 'dist' }),
  build({ ...common, format: 'esm', entryPoints: { 'pi-extension': 'src/pi/extension.ts' }, outdir: 'dist' }),
]);
chmodSync('dist/lull.cjs', 0o755);
