import { cpSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { packageRoot } from '../../src/self.ts';

export const generator = '/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator';

export function identity(name, actor, env = '') {
  return `[desk]\nname = ${name}\nactor = ${actor}\n[desk.env]\n${env}\n`;
}

/** The output of `env -0`. */
export function parseEnvironment(text) {
  const entries = text.split('\0').filter(Boolean);
  return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s, 2)));
}

/** A program that leaves its environment, arguments, folder and cgroup in the home, for `seen`. */
export function writeWitness(desk, path = 'witness') {
  const script = `#!/bin/sh
for word; do printf '%s\\0' "$word"; done >"$HOME/seen.args"
pwd >"$HOME/seen.cwd"; cat /proc/self/cgroup >"$HOME/seen.cgroup"
env -0 >"$HOME/seen.new" && mv "$HOME/seen.new" "$HOME/seen.env"
`;
  return desk.write(path, script, 0o755);
}

/** Waits for the next run of the witness. */
export async function seen(desk) {
  await expect.poll(() => desk.read('seen.env'), { interval: 20 }).toBeDefined();
  const env = parseEnvironment(desk.read('seen.env'));
  rmSync(join(desk.home, 'seen.env'));
  const args = desk.read('seen.args').split('\0').slice(0, -1);
  return { env, args, cwd: desk.read('seen.cwd').trimEnd(), cgroup: desk.read('seen.cgroup') };
}

/** What a unit that knows nothing of lull gets from the manager. */
export async function unitEnvironment(desk) {
  const { stdout } = await desk.run('systemd-run', ['--user', '--quiet', '--pipe', 'env', '-0'], { reject: true });
  return parseEnvironment(stdout);
}

/** Stands for a terminal's window: it only runs the command. */
export function writeTerminal(desk) {
  return desk.write('terminal', '#!/bin/sh\n[ "$1" = -e ] && shift && IN_TERMINAL=yes exec "$@"\n', 0o755);
}

export function entryPath(desk, name) {
  return join(desk.paths.dataHome, 'applications', `lull-${name}.desktop`);
}

/** Picks an entry as a menu does, from a process with no shell profile behind it. */
export function pick(desk, name) {
  const options = { env: { PATH: '/usr/bin:/bin' }, stdio: 'ignore', reject: true };
  return desk.run('/usr/bin/gio', ['launch', entryPath(desk, name)], options);
}

/** Every file below a folder, with its text and time. */
export function filesUnder(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  const describe = (path) => `${statSync(path).mtimeMs} ${readFileSync(path, 'utf8').slice(0, 2000)}`;
  return Object.fromEntries(paths.map((path) => [path, describe(join(folder, path))]));
}

/** Files a note, and sees it merged and the factory off by itself. `start` is how the factory is started. */
export async function runMainJob(desk, lull, start = () => lull('start')) {
  const note = JSON.parse((await lull('tool', 'als', 'feature-request', 'A small change', '--json')).stdout);
  await start();
  const receipts = async () => JSON.parse((await lull('audit', '--json')).stdout).filter(({ kind }) => kind === 'stop');
  await expect.poll(receipts, { timeout: 80_000, interval: 500 }).toMatchObject([{ reason: 'idle', mergedCount: 1 }]);
  await desk.untilOff();
  expect(await desk.git(join(desk.home, 'als'), 'show', `main:${note.id}.txt`)).toBe(note.id);
}

/** What a fresh clone of lull holds, outside the home. */
export function copySources(desk) {
  const checkout = join(desk.root, 'checkout');
  for (const name of readdirSync(packageRoot).filter((each) => !/^(\.git|\.tools|node_modules|dist)$/.test(each)))
    cpSync(join(packageRoot, name), join(checkout, name), { recursive: true });
  return checkout;
}
