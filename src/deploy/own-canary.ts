// lull's own canary. It needs no manager, and sees neither the user's state nor any credentials.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { failed } from '../base/errors.ts';
import { shellWord } from '../base/text.ts';
import type { Trial } from './canary.ts';
import { changesBetween, describeDrift } from './drift.ts';
import { scan } from './manifest.ts';

const launcher = 'dist/lull.cjs';
const extension = 'dist/pi-extension.js';

/** Compiles every bundle, also those that only a service or a rare command would load. */
const bundleCheck = `
const { readdirSync, readFileSync } = require('node:fs');
for (const name of readdirSync('dist').filter((each) => each.endsWith('.cjs')))
  new (require('node:vm').Script)(readFileSync('dist/' + name, 'utf8'), { filename: name });
`;

/** Stands in for an idle pi that could be prompted. It prints all that the extension does beyond registering. */
const extensionHost = `
import { Socket } from 'node:net';
import { pathToFileURL } from 'node:url';
const acts = [];
const handlers = [];
Socket.prototype.connect = globalThis.fetch = () => { acts.push('a connection'); throw new Error('The canary is offline.'); };
process.on('exit', () => console.log('\\n' + JSON.stringify(acts)));
const recorder = (own) => new Proxy(own, { get: (_, name) => own[name] ?? (() => { if (!/^(register|get)/.test(name)) acts.push(name); }) });
const { default: load } = await import(pathToFileURL(process.argv[1]));
await load(recorder({ on: (event, handler) => handlers.push([event, handler]) }));
const ui = new Proxy({}, { get: () => () => {} });
const session = recorder({
  cwd: process.cwd(), hasUI: true, ui, isIdle: () => true, hasPendingMessages: () => false,
  model: {}, modelRegistry: { hasConfiguredAuth: () => true },
  sessionManager: { getSessionId: () => 'canary', getEntries: () => [] },
});
for (const type of ['session_start', 'session_shutdown'])
  for (const [event, handler] of handlers) if (event === type) await handler({ type, reason: 'startup' }, session);
`;

export function isLull(root: string): boolean {
  return [launcher, 'units/lull.target'].every((name) => existsSync(join(root, name)));
}

/** Loads the installed lull, its SQLite library and its pi extension. Fails on a model call or a change of state. */
export async function ownCanary({ target, home, run }: Trial): Promise<string> {
  const node = (...words: string[]): Promise<string> => run([process.execPath, ...words].map(shellWord).join(' '));
  const lull = (...words: string[]): Promise<string> => node(join(target, launcher), ...words);
  await node('--eval', bundleCheck);
  const version = (await lull('--version')).trim();
  // The first read creates the throwaway catalog.
  await lull('goal', 'list', '--json');
  const before = [...scan(home)];

  await lull('note', 'list', '--json');
  const output = await node('--input-type=module', '--eval', extensionHost, join(target, extension));
  const acts = JSON.parse(output.trimEnd().split('\n').at(-1) ?? '') as string[];
  if (acts.length > 0) {
    throw failed(`The canary failed: as it loaded, ${extension} used ${acts.join(', ')}. Deploy another build.`);
  }
  const changes = changesBetween(before, scan(home));
  if (changes.length > 0) {
    const changed = describeDrift([{ tree: 'the throwaway home', changes }]);
    throw failed(`The canary failed: loading lull ${version} changed state. Deploy another build.\n${changed}`);
  }
  return `lull ${version} and its pi extension loaded, with 0 model calls and no change of state`;
}
