import { formatCount, plural } from '../../base/text.ts';
import { formatDuration } from '../../base/time.ts';
import type { StopReason } from '../../catalog/schema.ts';
import type { Item } from '../../idle/evidence.ts';
import type { AuditRecord, Receipt, Spending } from '../../session/audit.ts';
import { lines, localTime, paint, table } from '../format.ts';

const reasons: Record<StopReason, string> = {
  idle: 'stopped itself: nothing was left to do',
  manual: 'was stopped by hand',
  forced: 'was stopped by force',
  budget: 'stopped itself: the budget was spent',
  crash: 'ended in a crash',
};

export function renderSpending({ prompts, tokens, cost, unmeteredTurns }: Spending): string {
  const missing = unmeteredTurns > 0 ? ` (and ${plural(unmeteredTurns, 'turn')} unknown)` : '';
  const tokenText = tokens === null ? 'tokens unknown' : `${formatCount(tokens)} tokens${missing}`;
  return `${plural(prompts, 'prompt')} · ${tokenText} · ${cost === null ? 'cost unknown' : `$${cost.toFixed(2)}`}`;
}

const shownItems = 10;

/** A titled list; nothing if it is empty. */
export function renderItems(title: string, items: readonly Item[], total = items.length): string | undefined {
  if (items.length === 0) return undefined;
  const rows = items.slice(0, shownItems).map(({ id, detail }) => [id, detail]);
  return lines(`\n${title}`, table(rows, '  '), total > shownItems && paint('dim', `  and more: see "lull note list"`));
}

function renderProof({ units, mailPurged, purge }: Receipt): string {
  const killed = units.filter((unit) => unit.killed).map(({ name }) => name);
  return [
    `${plural(units.length, 'unit')} down, ${units.reduce((sum, unit) => sum + unit.processes, 0)} processes left`,
    killed.length > 0 && paint('yellow', `killed: ${killed.join(', ')}`),
    `${plural(mailPurged, 'mail')} purged`,
    purge && (purge.ok ? '[stop] purge ran' : paint('red', `[stop] purge failed: ${purge.output}`)),
  ]
    .filter(Boolean)
    .join(' · ');
}

export function renderReceipt(receipt: Receipt): string {
  const lasted = formatDuration(Date.parse(receipt.at) - Date.parse(receipt.startedAt));
  return lines(
    `At ${localTime(receipt.at)}, after ${lasted}, the factory ${reasons[receipt.reason]}.`,
    table(
      [
        ['Proof', renderProof(receipt)],
        ['Spent', renderSpending(receipt)],
      ],
      '  ',
    ),
    renderItems(paint('green', `Merged (${receipt.mergedCount})`), receipt.merged, receipt.mergedCount),
    renderItems(paint('red', `Failed (${receipt.failedCount})`), receipt.failed, receipt.failedCount),
  );
}

export function renderAudit(records: AuditRecord[]): string {
  if (records.length === 0) return 'The factory has not been started yet.';
  return table(
    records.map((record) => [
      localTime(record.at),
      record.desk,
      record.session.slice(0, 8),
      ...(record.kind === 'start'
        ? ['start']
        : [
            `stop (${record.reason})`,
            `${record.mergedCount} merged, ${record.failedCount} failed · ${renderSpending(record)} · ${renderProof(record)}`,
          ]),
    ]),
  );
}
