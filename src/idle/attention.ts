import { now } from '../base/time.ts';
import type { ServiceTools } from '../service/service.ts';
import { type Decision, describeBlockers } from './decide.ts';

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
    if (!unknown.some(({ id }) => id === 'catalog')) {
      // What was parked before the start is no news, and nor is what the person parked.
      // A start forgets failed logins, so one that the first look finds is new.
      const news = decision.parked.filter(
        ({ id, detail }) =>
          (parked ? !parked.has(id) : detail.includes('cannot log in')) &&
          !/^(paused|eSPS is off|comes after)/.test(detail),
      );
      if (news.length > 0)
        tell(
          'lull needs you',
          news
            .slice(0, 5)
            .map(({ id, detail }) => `${id} ${detail}`)
            .join('\n'),
        );
      parked = new Set(decision.parked.map(({ id }) => id));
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
