import { readFileSync } from 'node:fs';
import { statProcess } from '../base/proc.ts';
import type { Row } from '../catalog/schema.ts';

/** Names a live process for good, as a process id alone is reused. Undefined if there is no such process. */
export function identityOf(pid: number): string | undefined {
  const stat = statProcess(pid);
  return stat && `${pid} ${stat.startTicks} ${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}`;
}

export function isAlive(identity: string): boolean {
  return identityOf(Number.parseInt(identity, 10)) === identity;
}

export function isHeld({ owners }: Pick<Row<'holds'>, 'owners'>): boolean {
  return (JSON.parse(owners) as string[]).some(isAlive);
}
