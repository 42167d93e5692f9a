import { failed, messageOf, refused } from '../base/errors.ts';
import { now } from '../base/time.ts';
import type { Context } from '../context.ts';
import { decide, objectionTo, type StopMode } from '../idle/decide.ts';
import { readPolled, takeSnapshot } from '../idle/snapshot.ts';
import { serviceUnit, sessionUnit, sliceUnit, targetUnit } from '../systemd/names.ts';
import { findReceipt, type Receipt } from './audit.ts';
import { readSessionFile, type SessionFile } from './file.ts';
import { finishDeadSession } from './mend.ts';
import { readPhase, type Units, untilPhase } from './phase.ts';
import { carryOutStop, recordStop } from './record-stop.ts';

export interface Stopped {
  state: 'off';
  /** The factory was off before. */
  already: boolean;
  receipt: Receipt | null;
  /** Why the receipt could not be written yet. It follows as soon as it can. */
  receiptOwed: string | null;
}

/** Asks for the stop unless a guard objects. It returns as well if someone else's stop is under way. */
async function requestGuardedStop(context: Context, mode: StopMode, session: string, units: Units): Promise<void> {
  const config = context.config();
  const outside = { phase: 'on', units, polled: await readPolled(context, config) } as const;
  const request = { session, mode, reason: mode === 'if-idle' ? 'idle' : 'manual' } as const;
  // A first look without the write lock turns a catalog that is down into unknown evidence.
  const snapshot = await takeSnapshot(context, config, outside);
  let decision = decide(snapshot, config, now());
  if (objectionTo(mode, decision) === undefined || (mode === 'drain' && 'floor' in snapshot)) {
    const objecting = await recordStop(context, config, await context.catalog(), outside, request);
    if (!objecting) return carryOutStop(context, session);
    // The idle watch sees the drain through, whatever becomes of this caller.
    if (mode === 'drain') return;
    decision = objecting;
  }
  const isOvertaken = (await readPhase(context)).phase !== 'on' || readSessionFile(context.paths)?.id !== session;
  if (!isOvertaken) throw refused(`Cannot stop: ${objectionTo(mode, decision)}`);
}

async function collectReceipt(
  context: Context,
  file: SessionFile | undefined,
  mode: StopMode,
): Promise<Pick<Stopped, 'receipt' | 'receiptOwed'>> {
  const session = file?.id;
  try {
    // Someone who forces a stop is not made to wait for a catalog that has just failed.
    if (mode === 'force') context.patienceMs = 500;
    await finishDeadSession(context);
    // lull.ini may be broken by now, or name another catalog.
    const catalog = await context.catalog(file && context.parse(file.configText).catalog);
    return { receipt: (await catalog.read((tx) => findReceipt(tx, catalog.desk, session))) ?? null, receiptOwed: null };
  } catch (error) {
    const isOwed = session !== undefined && readSessionFile(context.paths)?.id === session;
    return { receipt: null, receiptOwed: isOwed ? messageOf(error) : null };
  }
}

/** Stops the factory, and returns when unit state proves it. A guard's objection is thrown with exit code 4. */
export async function stop(context: Context, mode: StopMode = 'plain'): Promise<Stopped> {
  const { paths, manager } = context;
  const { phase, units } = await untilPhase(context, [targetUnit], (seen) => mode === 'force' || seen !== 'starting');
  const file = readSessionFile(paths);
  const session = file?.id;
  if (phase === 'off') return { state: 'off', already: true, ...(await collectReceipt(context, file, mode)) };

  if (mode === 'force' || (phase === 'on' && !session)) await manager.stop(targetUnit, 'replace-irreversibly');
  else if (session && phase === 'on') await requestGuardedStop(context, mode, session, units);
  // A plain "systemctl stop" can still be cancelled by a start, which would leave this caller waiting.
  else if (session) await carryOutStop(context, session);

  const isNextSession = (): boolean => ![session, undefined].includes(readSessionFile(paths)?.id);
  const end = await untilPhase(
    context,
    [sessionUnit],
    (seen) => seen === 'off' || (seen !== 'stopping' && isNextSession()),
  );
  const survivors = end.phase === 'off' ? await manager.processes(sliceUnit) : [];
  const outcome = await collectReceipt(context, file, mode);
  if (survivors.length > 0 && !outcome.receipt)
    throw failed(outcome.receiptOwed ?? 'The stop is not finished: processes are left.');
  return { state: 'off', already: false, ...outcome };
}

/** What a stop of this kind does, in order. */
export function stepsOf(mode: StopMode, hasPurge: boolean): string[] {
  return [
    ...(mode === 'drain' ? ['start no new turn, and wait for the running turns and gates'] : []),
    mode === 'force' ? 'close the session to new work' : 'take a last look, and close the session to new work',
    `stop ${serviceUnit('esps')}`,
    'stop the dispatcher, the refinery and the seat keeper, then any turn or gate',
    `stop ${serviceUnit('broker')}`,
    'prove that each unit is inactive and its cgroup empty',
    ...(hasPurge ? ['run [stop] purge'] : []),
    'purge the mail and write the receipt',
  ];
}
