import type { Context } from '../context.ts';
import type { Receipt } from '../session/audit.ts';

/** Never throws. */
export async function notify(_context: Context, _summary: string, _body: string): Promise<void> {}

/** Never throws. */
export async function notifyStopped(_context: Context, _receipt: Receipt): Promise<void> {}
