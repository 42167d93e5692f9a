// Builds dist/: the launcher, a bundle for each program, the library and the pi extension.
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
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
  define: {
    'import.meta.dirname': '__dirname',
    'import.meta.filename': '__filename',
    // pg makes one to look for Cloudflare. Node 20 then loads fetch, which takes 30 ms, and wakes for two minutes after.
    Response: 'undefined',
  },
  external: ['*.node', 'pg-native', 'cloudflare:sockets'],
};

const survey = await build({
  ...common,
  entryPoints: ['src/programs.ts'],
  format: 'esm',
  packages: 'external',
  write: false,
  metafile: true,
});
const programs = Object.values(survey.metafile.outputs)[0].exports;

/** A module with only the parts of a library that lull imports by name, or else with all of it. */
function usedPartOf(library) {
  const imports = survey.outputFiles[0].text.matchAll(new RegExp(`^import \\{([^}]*)\\} from "${library}"`, 'gm'));
  const names = new Set([...imports].flatMap(([, list]) => list.split(',').map((name) => name.trim().split(' ')[0])));
  return names.size > 0 ? `export { ${[...names]} } from '${library}'` : `module.exports = require('${library}')`;
}

/** A bundle is ASCII. Its first line is its digest, which names its code cache. */
async function buildBundle(name, contents, plugins = []) {
  const { outputFiles } = await build({
    ...commonJs,
    stdin: { contents, resolveDir: '.' },
    plugins,
    // Kysely freezes each of its node types, which would keep the unused ones in the bundle.
    pure: ['freeze'],
    write: false,
  });
  // esbuild escapes all else, but not regular expressions.
  const text = outputFiles[0].text.replace(
    /[\x80-\uffff]/g,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  writeFileSync(`dist/${name}.cjs`, `//${createHash('sha256').update(text).digest('hex').slice(0, 16)}\n${text}`);
}

mkdirSync('dist', { recursive: true });
const bundles = ['lull', ...programs, ...Object.keys(vendored).map((name) => `vendor-${name}`)];
// install.sh would copy an earlier build's along with them.
for (const file of readdirSync('dist'))
  if (file.endsWith('.cjs') && !bundles.includes(basename(file, '.cjs'))) rmSync(`dist/${file}`);
await Promise.all([
  ...programs.map((name) =>
    buildBundle(name, `import { '${name}' as program } from './src/programs.ts'; program();`, [leanLibraries]),
  ),
  ...Object.entries(vendored).map(([name, library]) => buildBundle(`vendor-${name}`, usedPartOf(library))),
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
