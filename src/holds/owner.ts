import { readFileSync } from 'node:fs';
import type { Row } from '../catalog/schema.ts';

/** Names a live process for good, as a process id alone is reused. Undefined if there is no such process. */
export function identityOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    const startTicks = fields[18];
    return state === 'Z' || state === 'X' ? undefined : `${pid} ${startTicks} ${boot}`;
  } catch {
    return undefined;
  }
}

export function isHeld({ owners }: Pick<Row<'holds'>, 'owners'>): boolean {
  return (JSON.parse(owners) as string[]).some((owner) => identityOf(Number.parseInt(owner, 10)) === owner);
}
