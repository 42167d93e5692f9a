// What `lull-session.service` and `lull-mend.service` run.
import { rmSync } from 'node:fs';
import { readText } from '../base/files.ts';
import type { Context } from '../context.ts';
import { closeSession } from './close.ts';
import { markPath } from './file.ts';
import { mend } from './mend.ts';
import { openSession } from './open.ts';
import { withLifecycleLock } from './phase.ts';

/** How long a stop waits for a locked catalog before it leaves the receipt to `lull-mend.service`. */
const closePatienceMs = 2000;

export function openStep(context: Context): Promise<void> {
  return withLifecycleLock(context, async () => {
    // A "lull start" may have opened the session while this waited for the lock.
    const ticket = markPath(context.paths, 'ticket');
    if (readText(ticket)) rmSync(ticket);
    else await openSession(context);
  });
}

export function closeStep(context: Context): Promise<void> {
  context.patienceMs = closePatienceMs;
  return closeSession(context, { stopping: true });
}

export function mendStep(context: Context): Promise<void> {
  context.patienceMs = closePatienceMs;
  return mend(context);
}
