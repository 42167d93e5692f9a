import { limits } from '../base/limits.ts';
import type { Config } from '../config/config.ts';
import { type Finding, type Source, sourceNames } from './finding.ts';
import type { Snapshot } from './snapshot.ts';
import { findingsOf } from './sources.ts';

export interface Item {
  id: string;
  detail: string;
}

export interface Evidence {
  source: Source;
  verdict: 'busy' | 'clear' | 'unknown';
  items: Item[];
  /** There are more items than are listed. */
  more?: true;
}

export interface Weighed {
  evidence: Evidence[];
  parked: Item[];
  /** The busy and the unknown findings. */
  blockers: Finding[];
  /** As `parked`, with their causes and with none left out. */
  needs: Finding[];
}

function itemsOf(findings: readonly Finding[]): Item[] {
  return findings.slice(0, limits.listedItems).map(({ id, detail }) => ({ id, detail }));
}

export function weigh(snapshot: Snapshot, config: Config, nowMs: number): Weighed {
  const own: Finding[] =
    'catalogError' in snapshot
      ? sourceNames.map((source) => ({
          source,
          verdict: 'unknown',
          id: 'catalog',
          cause: 'catalog',
          detail: snapshot.catalogError,
          inFlight: true,
        }))
      : findingsOf(snapshot, config, nowMs);
  const findings = [...own, ...snapshot.polled];
  const blockers = findings.filter(({ verdict }) => verdict === 'busy' || verdict === 'unknown');
  const evidence = [...new Set([...sourceNames, ...findings.map(({ source }) => source)])].map((source): Evidence => {
    const [unknown = [], busy = []] = ['unknown', 'busy'].map((verdict) =>
      blockers.filter((each) => each.source === source && each.verdict === verdict),
    );
    const verdict = unknown.length > 0 ? 'unknown' : busy.length > 0 ? 'busy' : 'clear';
    const all = [...unknown, ...busy];
    return { source, verdict, items: itemsOf(all), ...(all.length > limits.listedItems && { more: true }) };
  });
  const needs = findings.filter(({ verdict }) => verdict === 'parked');
  return { evidence, parked: itemsOf(needs), blockers, needs };
}
