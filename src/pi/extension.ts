// Gives interactive pi /goal, a report tool and a footer. The goal lives in lull's catalog, on lull's state machine.
import { durationHint, parseDuration } from '../base/time.ts';
import type { Report } from '../goals/machine.ts';
import { Driver } from './driver.ts';
import type { PiApi } from './host.ts';
import { type PiAction, reportTool } from './protocol.ts';

interface ReportInput {
  kind: Report['kind'];
  message?: string;
  for?: string;
  next_check?: string;
}

const parameters = {
  type: 'object',
  required: ['kind'],
  properties: {
    kind: { type: 'string', enum: ['progress', 'done', 'blocked', 'wait'] },
    message: { type: 'string', description: 'What changed, the summary, the question, or why you wait' },
    for: { type: 'string', description: `With wait: wake once after ${durationHint}` },
    next_check: { type: 'string', description: 'With wait: what to check on waking' },
  },
};

function reportOf({ kind, message, for: period, next_check }: ReportInput): Report {
  if (kind !== 'wait') return { kind, message };
  const forMs = period ? parseDuration(period) : undefined;
  if (period && forMs === undefined) throw new Error(`Report refused: "for" must be ${durationHint}.`);
  return { kind, message, forMs, nextCheck: next_check };
}

/** Any other words are a goal, so "clear the cache" does not clear the goal. */
function actionOf(words: string): PiAction {
  const [, first = '', text = ''] = /^(\S*)\s*(.*)$/s.exec(words.trim()) ?? [];
  const verb = first.toLowerCase() || 'show';
  if (verb === 'set' || verb === 'resume') return { kind: verb, text };
  if (!text && (verb === 'show' || verb === 'pause' || verb === 'clear')) return { kind: verb };
  return { kind: 'set', text: words.trim() };
}

export default function lullGoals(pi: PiApi): void {
  // In a factory's turn, eSPS alone prompts, and the agent has `lull report`.
  if (process.env.LULL_SEAT) return;
  let current: Driver | undefined;
  const driver = (): Driver => {
    if (!current) throw new Error('Goals need an interactive pi. For work with no person, use "lull goal set".');
    return current;
  };

  pi.registerCommand('goal', {
    description: 'work towards a goal: /goal [set] TEXT, show, pause, resume [MESSAGE], clear',
    handler: (words) => driver().command(actionOf(words)),
  });
  pi.registerTool<ReportInput>({
    name: reportTool,
    label: 'Goal report',
    description: 'Say how the goal that was set with /goal stands. Use it only while there is such a goal.',
    parameters,
    async execute(_callId, input) {
      return { content: [{ type: 'text', text: await driver().report(reportOf(input)) }], details: {} };
    },
  });

  pi.on('session_start', (_event, context) => {
    if (current || !context.hasUI) return undefined;
    current = new Driver(pi, context);
    return current.open();
  });
  pi.on('session_shutdown', async () => {
    const closing = current?.close();
    current = undefined;
    await closing;
  });
  pi.on('agent_start', () => current?.runBegan());
  pi.on('tool_execution_start', ({ toolName }) => current?.toolBegan(toolName));
  pi.on('message_end', ({ message }) => current?.messageEnded(message));
  pi.on('agent_end', () => current?.runEnded());
  pi.on('session_before_compact', () => current?.compacts(true));
  pi.on('session_compact', () => current?.compacts(false));
}
