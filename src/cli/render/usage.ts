import { formatCount, oneLine } from '../../base/text.ts';
import { formatDuration } from '../../base/time.ts';
import type { Activity, Timeline } from '../../usage/timeline.ts';
import type { Total } from '../../usage/totals.ts';
import type { Prompt, UsageReport } from '../../usage/usage.ts';
import { lines, localTime, paint, table } from '../format.ts';
import { renderSpending } from './receipt.ts';

const tokensText = (tokens: number | null): string => (tokens === null ? 'unknown' : formatCount(tokens));
const costText = (cost: number | null): string => (cost === null ? 'unknown' : `$${cost.toFixed(2)}`);
const heading = (...cells: string[]): string[] => cells.map((cell) => paint('bold', cell));

function renderPrompts(prompts: Prompt[], count: number): string {
  const rows = prompts.map((prompt) => [
    localTime(prompt.at),
    prompt.seat,
    prompt.note ?? prompt.goal,
    prompt.reason,
    prompt.durationMs === null ? '' : formatDuration(prompt.durationMs),
    tokensText(prompt.tokens),
    costText(prompt.cost),
    [prompt.outcome ?? 'running', oneLine(prompt.detail ?? '', 60)].filter(Boolean).join(': '),
  ]);
  return lines(
    table([heading('Prompt', 'Seat', 'Work', 'Reason', 'Took', 'Tokens', 'Cost', 'Outcome'), ...rows]),
    count > prompts.length && paint('dim', `and ${formatCount(count - prompts.length)} before these: see --prompts`),
  );
}

function totalRows<T extends Total>(title: string, totals: T[], nameOf: (total: T) => string): string[][] {
  const rows = totals.map((total) => [
    nameOf(total),
    formatCount(total.prompts),
    // A plus says that some turns' tokens are missing from the sum.
    tokensText(total.tokens) + (total.tokens && total.unmeteredTurns ? '+' : ''),
    tokensText(total.cacheReadTokens),
    costText(total.cost),
  ]);
  return [[], heading(title, 'Prompts', 'Tokens', 'Cache reads', 'Cost'), ...rows];
}

function renderTimeline({ from, to, stepMs, factory, seats }: Timeline): string {
  const marks: Record<Activity, string> = {
    working: paint('green', '█'),
    waiting: paint('yellow', '░'),
    off: paint('dim', '·'),
  };
  const bar = (steps: Activity[]): string => steps.map((step) => marks[step]).join('');
  const legend = Object.entries(marks).map(([activity, mark]) => `${mark} ${activity}`);
  const end = localTime(to);
  return table([
    [paint('bold', 'Timeline'), localTime(from).padEnd(factory.length - end.length) + end],
    ['factory', bar(factory)],
    ...seats.map(({ seat, steps }) => [seat, bar(steps)]),
    ['', `${legend.join('  ')}  (a mark is ${formatDuration(stepMs)})`],
  ]);
}

export function renderUsage(usage: UsageReport): string {
  const { since, prompts, total, timeline } = usage;
  const chart = timeline && `\n${renderTimeline(timeline)}`;
  if (total.prompts === 0)
    return lines(since ? `No prompt since ${localTime(since)}. For earlier ones, add --all.` : 'No prompt yet.', chart);
  return lines(
    `${since ? `Since ${localTime(since)}` : 'In all'}: ${renderSpending(total)}`,
    prompts.length > 0 && `\n${renderPrompts(prompts, total.prompts)}`,
    table([
      ...totalRows('Seat', usage.bySeat, ({ seat }) => seat),
      ...totalRows('Tool', usage.byTool, ({ tool }) => tool ?? '(none)'),
      ...totalRows('Reason', usage.byReason, ({ reason }) => reason),
      ...totalRows('Day', usage.byDay, ({ day }) => day),
    ]),
    chart,
  );
}
