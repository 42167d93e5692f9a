// The six built-in sources of evidence, as pure functions of a snapshot.
import { oneLine } from '../base/text.ts';
import { formatDuration } from '../base/time.ts';
import type { Config, ServiceName } from '../config/config.ts';
import { plan, roleObstacle, type Step } from '../goals/plan.ts';
import { isDown } from '../systemd/manager.ts';
import { jobKindOf, jobUnit, serviceUnit } from '../systemd/names.ts';
import type { Cause, Finding, Source } from './finding.ts';
import type { Outside, Work } from './snapshot.ts';

interface View extends Work, Outside {
  config: Config;
  nowMs: number;
}

function parked(source: Source, id: string, detail: string, cause?: Cause): Finding {
  return { source, verdict: 'parked', id, detail, cause };
}

/** Work that one service must take up: busy if that service runs, unknown if it should and does not. */
function pending(view: View, service: ServiceName, finding: Omit<Finding, 'verdict'>): Finding {
  const { source, id, detail } = finding;
  if (view.config.services.has(service))
    return parked(source, id, `${detail}, but lull's own ${service} is replaced in lull.ini`);
  const unit = serviceUnit(service);
  if (view.phase !== 'on' || !isDown(view.units.get(unit))) return { ...finding, verdict: 'busy' };
  return { source, id, verdict: 'unknown', detail: `${detail}, but ${unit} is not running` };
}

function turnFindings(view: View): Finding[] {
  return view.floor.turns.map((turn) => {
    const work = turn.note ?? turn.goal;
    const finding = { source: 'agents', id: turn.seat, inFlight: true } as const;
    if (view.phase === 'on' && isDown(view.units.get(jobUnit('turn', turn.id)))) {
      return pending(view, 'esps', { ...finding, detail: `is between steps of a turn on ${work}` });
    }
    return {
      ...finding,
      verdict: 'busy',
      detail: `is working on ${work} (${formatDuration(view.nowMs - turn.started_at)})`,
    };
  });
}

const waitWords = {
  deadline: 'wakes',
  'rate-limit': 'is rate-limited, and goes on',
  failure: 'had a failed turn, and tries again',
};

function stepFinding(view: View, step: Step): Finding {
  const id = step.goal.note ?? step.goal.id;
  if (step.kind === 'parked') return parked('agents', id, step.obstacle.detail, step.obstacle.cause);
  if (step.kind !== 'later') {
    const detail = step.kind === 'prompt' ? `is due a prompt (${step.reason})` : 'waits for a seat';
    return pending(view, 'esps', { source: 'agents', id, detail });
  }
  const leftMs = step.at - view.nowMs;
  const detail = `${waitWords[step.why]} in ${formatDuration(leftMs)}`;
  return pending(view, 'esps', {
    source: step.why === 'failure' ? 'agents' : 'deadlines',
    id,
    detail,
    recheckMs: leftMs,
  });
}

function restingFindings({ backlog, floor }: View, steps: readonly Step[]): Finding[] {
  const moving = new Set([...floor.turns.map(({ goal }) => goal), ...steps.map(({ goal }) => goal.id)]);
  return backlog.resting
    .filter(({ id }) => !moving.has(id))
    .map(({ id, note, state, detail, next_check }) => {
      if (state === 'paused') return parked('agents', note ?? id, state, 'person');
      const why = detail ?? next_check;
      return parked('agents', note ?? id, why ? `${state}: ${oneLine(why, 300)}` : state);
    });
}

function runFindings(view: View): Finding[] {
  return view.floor.runs.map(({ note: id, seat, state, parked: need }) => {
    if (state === 'staging')
      return pending(view, 'dispatcher', { source: 'runs', id, detail: `is being staged for ${seat}` });
    if (need) return parked('refinery', id, oneLine(need, 300));
    const detail = state === 'gating' ? 'is in the gate' : 'waits for the gate';
    return pending(view, 'refinery', { source: 'refinery', id, detail, inFlight: true });
  });
}

/** A unit that runs with no work to show for it in the catalog. */
function strayFindings({ units, floor }: View): Finding[] {
  const known = new Set(floor.turns.map(({ id }) => jobUnit('turn', id)));
  const sources = { turn: 'agents', setup: 'runs', gate: 'refinery' } as const;
  return [...units.values()].flatMap((unit): Finding[] => {
    const kind = jobKindOf(unit.name);
    if (!kind || isDown(unit) || known.has(unit.name)) return [];
    if (
      kind !== 'turn' &&
      floor.runs.some(({ state, parked }) => !parked && (kind === 'gate') === (state !== 'staging'))
    )
      return [];
    return [
      {
        source: sources[kind],
        verdict: 'unknown',
        id: unit.name,
        detail: 'runs, but the catalog has no work for it',
        inFlight: true,
      },
    ];
  });
}

function queueFindings(view: View): Finding[] {
  const { backlog, config, floor } = view;
  const ready = backlog.queued.map(({ id, tool: name }) => {
    const tool = config.tools.get(name);
    const obstacle = tool ? roleObstacle(floor, config, tool.role) : { detail: `lull.ini has no [tool.${name}]` };
    return obstacle
      ? parked('queue', id, obstacle.detail, obstacle.cause)
      : pending(view, 'dispatcher', { source: 'queue', id, detail: 'ready' });
  });
  const failed = backlog.failed.map(({ id, detail }) => parked('queue', id, `failed: ${oneLine(detail ?? '', 300)}`));
  return [...ready, ...failed];
}

/** A blocked note is parked if a note before it is. Otherwise that other note is the one that is busy. */
function behindParked({ backlog }: View, findings: readonly Finding[]): Finding[] {
  const stuck = new Set(findings.filter(({ verdict }) => verdict === 'parked').map(({ id }) => id));
  const behind: Finding[] = [];
  for (let known = -1; known < behind.length; ) {
    known = behind.length;
    for (const { id, after } of backlog.blocked) {
      if (stuck.has(id) || !stuck.has(after)) continue;
      stuck.add(id);
      behind.push(parked('queue', id, `comes after ${after}`, 'behind'));
    }
  }
  return behind;
}

function holdFindings({ holds, nowMs }: View): Finding[] {
  return holds
    .filter(({ alive }) => alive)
    .map(({ id, reason, at }) => ({
      source: 'holds',
      verdict: 'busy',
      id: `hold-${id}`,
      detail: `${oneLine(reason, 300)} (${formatDuration(nowMs - at)})`,
    }));
}

export function findingsOf(snapshot: Work & Outside, config: Config, nowMs: number): Finding[] {
  const view = { ...snapshot, config, nowMs };
  const { steps } = plan(view.floor, config, nowMs);
  const findings = [
    ...turnFindings(view),
    ...steps.map((step) => stepFinding(view, step)),
    ...restingFindings(view, steps),
    ...runFindings(view),
    ...strayFindings(view),
    ...queueFindings(view),
    ...holdFindings(view),
    ...view.shared.map((each) =>
      each.source === 'queue' && each.verdict === 'busy' ? pending(view, 'dispatcher', each) : each,
    ),
  ];
  return [...findings, ...behindParked(view, findings)];
}
