import { oneLine } from '../../base/text.ts';
import { asMarkup } from '../../desk/markup.ts';
import type { Status } from '../../status/status.ts';
import { localTime } from '../format.ts';

const shownItems = 8;

/** A time of day, not a countdown: nothing wakes up to redraw it. */
function labelOf({ state, stopsAt, draining }: Status): string {
  if (state === 'off') return '○ off';
  if (draining || state === 'stopping') return '◐ stopping';
  return stopsAt ? `◐ off at ${localTime(stopsAt).replace(/^(\d\d:\d\d):\d\d$/, '$1')}` : '● running';
}

/** One line for a Waybar custom module with `"return-type": "json"`. */
export function waybarLine(status: Status): string {
  const { state, evidence, parked, last } = status;
  const items = [
    ...parked.map(({ id, detail }) => `Needs you: ${id} ${detail}`),
    ...evidence.flatMap(({ source, verdict, items }) =>
      verdict === 'clear' ? [] : items.map(({ id, detail }) => `${source} ${verdict}: ${id} ${detail}`),
    ),
  ];
  const tooltip = [
    `lull: ${state}`,
    ...(last ? [`Last stop (${last.reason}): ${last.mergedCount} merged, ${last.failedCount} failed`] : []),
    ...items.slice(0, shownItems).map((item) => oneLine(item)),
    ...(items.length > shownItems ? ['"lull status" lists more.'] : []),
  ];
  const unknown = evidence.some(({ verdict }) => verdict === 'unknown');
  return JSON.stringify({
    text: `${labelOf(status)}${parked.length > 0 ? ` · ${parked.length} for you` : ''}`,
    alt: state,
    class: [state, ...(parked.length > 0 ? ['parked'] : []), ...(unknown ? ['unknown'] : [])],
    tooltip: asMarkup(tooltip.join('\n')),
  });
}
