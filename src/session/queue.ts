// `lull start` queues the units first, and opens the session while systemd loads them and starts its first process.
import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { failed, messageOf } from '../base/errors.ts';
import { makePrivateDir, removeFile } from '../base/files.ts';
import type { Context } from '../context.ts';
import { sessionUnit, targetUnit } from '../systemd/names.ts';
import { markPath, type SessionFile } from './file.ts';
import { openSession } from './open.ts';
import { untilPhase } from './phase.ts';

export interface Queued {
  session: SessionFile;
  /** It resolves when the units may be up. */
  jobEnd: Promise<void>;
  /** A stop ended the session's unit as it waited. */
  overtaken: boolean;
}

async function queueUnits(context: Context): Promise<void> {
  // Once the call has gone out, the catalog opens while systemd answers. `openSession` tells what is wrong with it.
  new Promise(setImmediate).then(() => context.catalog(context.fileConfig().catalog)).catch(() => {});
  await context.manager.start(targetUnit).catch((error: unknown) => {
    throw failed(`Cannot start ${targetUnit}: ${messageOf(error)} Run "lull doctor".`, error);
  });
}

/** No service has run, as they all wait for the ticket. */
async function takeBack(context: Context): Promise<void> {
  await context.manager.stop(targetUnit);
  await untilPhase(context, [sessionUnit], (phase) => phase !== 'stopping');
  await context.manager.resetFailed(sessionUnit);
}

/** The caller holds the lifecycle lock, and has seen the factory off. */
export async function queueAndOpen(context: Context): Promise<Queued> {
  const { paths, manager } = context;
  const [opening, ticket] = [markPath(paths, 'opening'), markPath(paths, 'ticket')];
  makePrivateDir(paths.runtime);
  for (const mark of [opening, ticket]) removeFile(mark);
  // It leads nowhere once this process is dead, even as a zombie.
  symlinkSync(`/proc/${process.pid}/exe`, opening);
  try {
    const jobEnd = manager.link.jobEnd(targetUnit);
    await queueUnits(context);
    const session = await openSession(context);
    writeFileSync(ticket, session.id);
    return { session, jobEnd, overtaken: existsSync(markPath(paths, 'stopped')) };
  } catch (error) {
    await takeBack(context).catch(() => {});
    throw error;
  } finally {
    removeFile(opening);
  }
}
