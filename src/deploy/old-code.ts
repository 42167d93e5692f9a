// Finds what still runs the files from before a deployment. It reads /proc, and so needs no manager.

import { readdirSync } from 'node:fs';
import { uptime } from 'node:os';
import { basename, resolve } from 'node:path';
import { readProc, statProcess } from '../base/proc.ts';
import { shellWord } from '../base/text.ts';
import { factoryUnits, jobKindOf } from '../systemd/names.ts';
import { isWithin, realPathIfAny } from './places.ts';
import type { DeployReceipt } from './receipts.ts';

export interface OldCode {
  /** A unit, or else the program's name. Never its arguments, which may hold secrets. */
  name: string;
  pid: number;
  /** The command that reloads it; null if only the person knows how it was started. */
  reload: string | null;
}

interface Process {
  pid: number;
  name: string;
  parent: number;
  startedAt: number;
}

const tickMs = 10;
const piName = 'pi';

/** Typed into pi, not into a shell. */
export const piReload = '/reload';

function listProcesses(): Map<number, Process> {
  const bootedAt = Date.now() - uptime() * 1000;
  const processes = new Map<number, Process>();
  for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
    const stat = statProcess(pid);
    if (stat) processes.set(pid, { pid, ...stat, startedAt: bootedAt + stat.startTicks * tickMs });
  }
  return processes;
}

/** Its working folder, the files that it has mapped, and the paths among its arguments. */
function filesOf(pid: number): string[] {
  const cwd = realPathIfAny(`/proc/${pid}/cwd`);
  if (cwd === undefined) return [];
  const named = readProc(pid, 'cmdline')
    .split('\0')
    .map((word) => word.replace(/^-[\w-]+=/, ''))
    .filter((word) => word.includes('/'))
    .flatMap((word) => realPathIfAny(resolve(cwd, word)) ?? []);
  return [cwd, ...named, ...(readProc(pid, 'maps').match(/\/.*/g) ?? [])];
}

function unitOf(pid: number): string {
  return basename(/^0::(.*)/m.exec(readProc(pid, 'cgroup'))?.[1] ?? '');
}

function describe({ pid, name }: Process, parent: Process | undefined): OldCode {
  const unit = unitOf(pid);
  if (factoryUnits.includes(unit) || jobKindOf(unit))
    return { name: unit, pid, reload: 'lull stop --drain && lull start' };
  if (name === piName) return { name, pid, reload: piReload };
  // A program that merely runs inside a service, such as a terminal's, is not reloaded by restarting that.
  if (parent?.name !== 'systemd' || !unit.endsWith('.service')) return { name, pid, reload: null };
  return { name: unit, pid, reload: `systemctl ${parent.pid === 1 ? '' : '--user '}restart ${shellWord(unit)}` };
}

/** A pi or a turn that reads its settings from this home. */
function isAgentOf(home: string, { pid, name }: Process): boolean {
  const isAgent = name === piName || jobKindOf(unitOf(pid)) === 'turn';
  return isAgent && readProc(pid, 'environ').split('\0').includes(`HOME=${home}`);
}

/** `agentsHome` is given if that home's roles or pi load files from a target, which leaves no trace in /proc. */
export function findOldCode({ at, targets }: DeployReceipt, agentsHome: string | undefined): OldCode[] {
  const roots = targets.flatMap(({ path, saved }) => (saved ? [path, saved] : []));
  if (roots.length === 0) return [];
  const processes = listProcesses();
  // This command and the shells around it name the targets too.
  const callers = new Set<number>();
  for (let pid: number | undefined = process.pid; pid; pid = processes.get(pid)?.parent) callers.add(pid);

  const found = new Map<string | number, OldCode>();
  for (const each of processes.values()) {
    if (callers.has(each.pid) || each.startedAt > Date.parse(at)) continue;
    const isAgent = agentsHome !== undefined && isAgentOf(agentsHome, each);
    if (!isAgent && !filesOf(each.pid).some((file) => roots.some((root) => isWithin(file, root)))) continue;
    const old = describe(each, processes.get(each.parent));
    const key = old.name === unitOf(each.pid) ? old.name : old.pid;
    if (!found.has(key)) found.set(key, old);
  }
  return [...found.values()];
}
