import { now } from '../base/time.ts';
import type { ServiceTools } from '../service/service.ts';
import { type Decision, describeBlockers } from './decide.ts';
import type { Finding } from './finding.ts';

const shownNeeds = 5;

/** `known` is what the last look found parked. */
function isNews({ id, cause }: Finding, known: Set<string> | undefined): boolean {
  if (cause === 'person' || cause === 'behind') return false;
  // What was parked before the start is no news. A start forgets failed logins, so one that the first look finds is.
  return known ? !known.has(id) : cause === 'login';
}

/**
 * Returns a function that tells the person, once each, of work that is newly parked and of evidence that has been
 * unknown for a grace period. That function returns how soon it must be called again.
 */
export function attention({
  context,
  config,
  log,
}: Pick<ServiceTools, 'context' | 'config' | 'log'>): (decision: Decision) => number | undefined {
  let parked: Set<string> | undefined;
  let unknownSinceMs: number | undefined;
  let told = false;

  const tell = (summary: string, body: string): void => {
    log('warn', `${summary}: ${body}`);
    void import('../desk/notify.ts').then(({ notify }) => notify(context, summary, body));
  };

  return (decision) => {
    const unknown = decision.blockers.filter(({ verdict }) => verdict === 'unknown');
    if (!unknown.some(({ cause }) => cause === 'catalog')) {
      const news = decision.needs.filter((need) => isNews(need, parked)).slice(0, shownNeeds);
      if (news.length > 0) tell('lull needs you', news.map(({ id, detail }) => `${id} ${detail}`).join('\n'));
      parked = new Set(decision.needs.map(({ id }) => id));
    }

    if (unknown.length === 0) [unknownSinceMs, told] = [undefined, false];
    if (unknown.length === 0 || told) return undefined;
    unknownSinceMs ??= now().monotonicMs;
    const leftMs = unknownSinceMs + config.idle.graceMs - now().monotonicMs;
    if (leftMs > 0) return leftMs;
    told = true;
    tell('lull cannot tell whether it is idle, and stays on', describeBlockers(unknown));
    return undefined;
  };
}
