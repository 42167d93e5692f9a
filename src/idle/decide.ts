// snapshot, now -> decision. Status, dry-run, stop and the idle watch all ask here, so they cannot disagree.
import { formatDuration, type Moment } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { type Weighed, weigh } from './evidence.ts';
import type { Finding } from './finding.ts';
import type { Snapshot } from './snapshot.ts';

export type FactoryState = 'off' | 'running' | 'grace' | 'stopping';
export type StopMode = 'plain' | 'if-idle' | 'drain' | 'force';

export interface Decision extends Weighed {
  state: FactoryState;
  /** A stop has been recorded or queued; a drain that still waits is not one yet. */
  closing: boolean;
  /** Set while every source is clear. */
  grace: { sinceMs: number; endsAtMs: number; leftMs: number } | undefined;
  /** What a drain would wait for. */
  inFlight: Finding[];
}

export function decide(snapshot: Snapshot, config: Config, now: Moment): Decision {
  const weighed = weigh(snapshot, config, now.epochMs);
  const session = 'floor' in snapshot ? snapshot.floor.session : undefined;
  const closing = snapshot.phase === 'stopping' || session?.state === 'stopping';
  // Holds and probes are all that shows the turns of a replaced service.
  const showsTurns = ({ source }: Finding): boolean => config.services.size > 0 && /^(holds|probe:)/.test(source);
  const inFlight = weighed.blockers.filter((finding) => finding.inFlight || showsTurns(finding));
  const known = { ...weighed, closing, inFlight, grace: undefined };
  if (snapshot.phase === 'off') return { ...known, state: 'off' };
  if (closing || session?.state === 'draining') return { ...known, state: 'stopping' };
  if (!session || snapshot.phase === 'starting' || weighed.blockers.length > 0) return { ...known, state: 'running' };

  // Until the watch has recorded the end of what it last saw busy, the period has not begun.
  const unrecorded = session.seen_busy === 1 || ('holds' in snapshot && snapshot.holds.length > 0);
  const idleMs = unrecorded ? 0 : Math.max(0, now.monotonicMs - session.active_monotonic);
  const leftMs = Math.max(0, config.idle.graceMs - idleMs);
  const sinceMs = unrecorded ? now.epochMs : session.active_at;
  // The two clocks agree unless the machine slept or its clock was set.
  const agree = Math.abs(now.epochMs - sinceMs - idleMs) < 100;
  const endsAtMs = agree ? sinceMs + config.idle.graceMs : now.epochMs + leftMs;
  return { ...known, state: 'grace', grace: { sinceMs, endsAtMs, leftMs } };
}

/** `builder-1 is working on als-7 (4 min); queue: als-8 ready` */
export function describeBlockers(blockers: readonly Finding[]): string {
  const sentences = [
    ...new Set(
      blockers.map(({ source, verdict, id, detail, cause }) => {
        if (cause === 'catalog') return detail.replace(/\.$/, '');
        if (source.startsWith('probe:')) return `${source} is ${verdict}: ${detail}`;
        if (source === 'holds') return `${id}: ${detail}`;
        return `${id} ${detail.replace(/^ready/, 'is ready')}`;
      }),
    ),
  ];
  const shown = 8;
  return sentences.slice(0, shown).join('; ') + (sentences.length > shown ? '; and more' : '');
}

/** Why a stop of this kind cannot happen now, with what to do instead; undefined if it can. */
export function objectionTo(
  mode: StopMode,
  { state, closing, blockers, inFlight, grace }: Decision,
): string | undefined {
  if (mode === 'force' || state === 'off' || closing) return undefined;
  if (mode === 'drain')
    return inFlight.length > 0 ? `${describeBlockers(inFlight)}. Wait for it, or use --force.` : undefined;
  if (blockers.length > 0) {
    const canDrain = blockers.some(({ verdict }) => verdict === 'busy');
    return `${describeBlockers(blockers)}. Use ${canDrain ? '--drain to let running turns finish, or ' : ''}--force.`;
  }
  if (mode === 'plain' || grace?.leftMs === 0) return undefined;
  return `the grace period ${grace ? `has ${formatDuration(grace.leftMs)} left` : 'has not begun'}. Leave out --if-idle to stop now.`;
}
