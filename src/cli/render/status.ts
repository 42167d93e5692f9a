import { formatCount, oneLine, plural } from '../../base/text.ts';
import { formatDuration } from '../../base/time.ts';
import type { Evidence } from '../../idle/evidence.ts';
import { stoppedText } from '../../session/words.ts';
import type { DryRun, Status } from '../../status/status.ts';
import { lines, localTime, paint, table } from '../format.ts';
import { renderItems, renderReceipt, renderSpending } from './receipt.ts';

const colours = { busy: 'cyan', clear: 'dim', unknown: 'yellow' } as const;
const shownItems = 4;

function renderEvidence(evidence: readonly Evidence[]): string {
  const rows = evidence.flatMap(({ source, verdict, items, more }) => {
    const texts = items
      .slice(0, shownItems)
      .map(({ id, detail }) => oneLine(source === `probe:${id}` ? detail : `${id} ${detail}`, 200));
    if (items.length > shownItems)
      texts.push(paint('dim', `and ${more ? 'over ' : ''}${items.length - shownItems} more`));
    const [first = '', ...rest] = texts;
    return [[source, paint(colours[verdict], verdict), first], ...rest.map((text) => ['', '', text])];
  });
  return table(rows, '  ');
}

/** Answers "why is it still on?" and "when will it stop?" in one line. */
function headline({ state, evidence, stopsAt, draining }: Status): string {
  if (state === 'off') return `${paint('bold', '○ off')}  Run "lull start" to start it.`;
  if (draining)
    return `${paint('yellow', '◐ stopping')}  Draining (${draining}): it stops when the running turns and gates end.`;
  if (state === 'stopping') return paint('yellow', '◐ stopping');
  if (stopsAt) {
    const left = formatDuration(Date.parse(stopsAt) - Date.now());
    return `${paint('yellow', '◐ grace')}  Nothing to do. It stops at ${localTime(stopsAt)}, in ${left}, unless work comes.`;
  }
  const why = (['busy', 'unknown'] as const).flatMap((verdict) => {
    const sources = evidence.filter((each) => each.verdict === verdict).map(({ source }) => source);
    return sources.length > 0 ? [`${sources.join(', ')} ${verdict}`] : [];
  });
  return `${paint('green', '● running')}  ${why.length > 0 ? `Still on: ${why.join('; ')}.` : 'Starting.'}`;
}

function renderWarnings({ state, units, esps, configChanged, receiptOwed }: Status): string | undefined {
  const troubled = state === 'off' || state === 'stopping' ? [] : units.filter(({ active }) => active !== 'active');
  const warnings = [
    ...troubled.map(
      ({ name, active, sub, reason }) => `${name} ${reason ? `${reason}: see "lull logs"` : `is ${active} (${sub})`}.`,
    ),
    esps === 'off' && 'eSPS is off: no agent is prompted until "lull esps on".',
    configChanged && 'lull.ini has changed. The edits take effect at the next "lull start".',
    receiptOwed && `The last stop's receipt is still owed: ${receiptOwed}`,
  ].filter((warning) => typeof warning === 'string');
  return warnings.length > 0 ? `\n${warnings.map((warning) => paint('yellow', `! ${warning}`)).join('\n')}` : undefined;
}

function renderSession(status: Status): string {
  const { session, units, mail, budget } = status;
  const up = units.filter(({ active }) => active === 'active').length;
  return table([
    [
      'Session',
      `since ${session ? localTime(session.startedAt) : 'now'} · ${up} of ${plural(units.length, 'unit')} active · ${plural(mail, 'mail')}`,
    ],
    ['Spent', renderSpending(status)],
    ['Budget', `${plural(budget.prompts, 'prompt')} · ${formatCount(budget.tokens)} tokens · $${budget.cost}`],
  ]);
}

export function renderStatus(status: Status): string {
  const { state, evidence, parked, goals, last } = status;
  const waiting = evidence.filter(({ verdict }) => verdict !== 'clear');
  return lines(
    headline(status),
    state !== 'off' && `\n${renderEvidence(evidence)}`,
    last && `\n${renderReceipt(last)}`,
    state === 'off' && waiting.length > 0 && `\nWaits for the next start\n${renderEvidence(waiting)}`,
    renderItems(
      `${paint('yellow', 'Needs you')} ${paint('dim', '("lull goal resume ID", or "lull note retry ID")')}`,
      parked,
    ),
    goals.length > 0 &&
      `\nGoals\n${table(
        goals.map(({ id, seat, note, footer }) => [seat, note ?? id, footer]),
        '  ',
      )}`,
    renderWarnings(status),
    state !== 'off' && `\n${renderSession(status)}`,
  );
}

export function renderDryRun({ state, evidence, objection, steps }: DryRun): string {
  if (state === 'off') return stoppedText({ already: true });
  return lines(
    objection ? `Would not stop: ${objection}` : 'Would stop.',
    `\n${renderEvidence(evidence)}\n`,
    ...steps.map((step, index) => `  ${index + 1}. ${step}`),
  );
}
