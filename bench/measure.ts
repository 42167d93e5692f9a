import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/self.ts';
import { Machine } from '../test/support/machine.ts';

/** A machine on which install.sh has put lull, so that `lull` is the installed command. */
export async function installedMachine(config) {
  const machine = new Machine();
  await machine.boot();
  machine.configure(config);
  machine.env.PATH = `${machine.home}/.local/bin:${machine.env.PATH}`;
  await machine.run(join(packageRoot, 'install.sh'), [], { reject: true });
  return machine;
}

/** The wall time of one whole command, in milliseconds. It throws unless the command succeeds. */
export function time(machine, [file, ...args], { env = {}, exitCode = 0 } = {}) {
  const began = performance.now();
  const result = spawnSync(file, args, { env: { ...machine.env, ...env }, cwd: machine.home, maxBuffer: 2 ** 30 });
  const tookMs = performance.now() - began;
  if (result.status !== exitCode) throw new Error(`${file} ${args.join(' ')}: ${result.error ?? result.stderr}`);
  return tookMs;
}

function quantile(samples, share) {
  return samples.toSorted((a, b) => a - b)[Math.round(share * (samples.length - 1))];
}

export const median = (samples) => quantile(samples, 0.5);

/** The median, with the first and third quartile. */
export function summary(samples) {
  const [low, middle, high] = [0.25, 0.5, 0.75].map((share) => quantile(samples, share).toFixed(0));
  return `${middle} ms (${low}–${high})`;
}

export function printTable(head, rows) {
  console.log([head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n'), '\n');
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const field = (path, name) =>
  sum(
    [...readFileSync(path, 'utf8').matchAll(new RegExp(`^${name}:\\s+(\\d+)`, 'gm'))].map(([, value]) => Number(value)),
  );

/** In MB. `Pss` shares each page among the processes that map it; `Anonymous` is what is theirs alone. */
export function memoryOf(pids, kind = 'Pss') {
  return sum(pids.map((pid) => field(`/proc/${pid}/smaps_rollup`, kind))) / 1024;
}

/** How often any thread of these processes has been put on a CPU. */
export function switchesOf(pids) {
  const threads = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}/status`),
  );
  return sum(threads.map((status) => field(status, '(?:non)?voluntary_ctxt_switches')));
}
