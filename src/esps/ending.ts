// How a turn ended, going by what its job left.
import type { StreamSummary } from '../agents/adapter.ts';
import { oneLine } from '../base/text.ts';
import { formatDuration } from '../base/time.ts';
import type { TurnOutcome } from '../goals/machine.ts';
import type { readJobResult } from '../jobs/jobs.ts';

export interface Ending {
  outcome: TurnOutcome;
  detail?: string;
  agent?: StreamSummary;
}

export function endingOf(result: ReturnType<typeof readJobResult>, stopping: boolean): Ending {
  if (result === 'unstarted') return { outcome: stopping ? 'unsent' : 'failed', detail: 'its unit did not start' };
  if (result === 'vanished')
    return { outcome: stopping ? 'interrupted' : 'unconfirmed', detail: 'its unit ended with no result' };
  const { end, exitCode, tail, durationMs, agent } = result;
  if (end === 'timeout')
    return { outcome: end, detail: `ended after ${formatDuration(durationMs)} (turn_timeout)`, agent };
  if (end === 'token-limit') return { outcome: end, detail: 'ended at its limit of tokens (turn_tokens)', agent };
  if (end === 'interrupted') return { outcome: end, agent };
  if (agent?.failure) return { outcome: agent.failure.kind, detail: oneLine(agent.failure.detail, 300), agent };
  if (exitCode === 0) return { outcome: 'completed', agent };
  const how = exitCode === null ? 'the agent was killed' : `the agent exited with ${exitCode}`;
  const lastLine = oneLine(tail.trimEnd().split('\n').at(-1) ?? '', 200);
  return { outcome: 'failed', detail: lastLine ? `${how}: ${lastLine}` : how, agent };
}
