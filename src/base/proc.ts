import { readFileSync } from 'node:fs';

/** A file of a process under /proc. It is empty if the process has ended, or is another user's. */
export function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

export interface ProcessStat {
  name: string;
  parent: number;
  /** Since the boot. */
  startTicks: number;
}

/** Undefined if there is no such process, or only its zombie. */
export function statProcess(pid: number): ProcessStat | undefined {
  const [, name, state, rest] = /\((.*)\) (.) (.*)/s.exec(readProc(pid, 'stat')) ?? [];
  if (name === undefined || state === 'Z' || state === 'X') return undefined;
  const fields = rest?.split(' ').map(Number) ?? [];
  return { name, parent: fields[0] ?? 0, startTicks: fields[18] ?? 0 };
}
