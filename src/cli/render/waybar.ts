import type { Status } from '../../status/status.ts';

export function waybarLine(status: Status): string {
  return JSON.stringify({ text: status.state });
}
