import { stripVTControlCharacters, styleText } from 'node:util';
import { localIso } from '../base/time.ts';

type Style = 'bold' | 'dim' | 'green' | 'yellow' | 'red' | 'cyan';

/** Plain text unless stdout is a terminal that wants colour. */
export function paint(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stdout, validateStream: true });
}

/** Lines up columns. The last one may be of any width. */
export function table(rows: readonly (readonly string[])[], indent = ''): string {
  const width = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, width(cell));
  const pad = (cell: string, index: number): string => cell + ' '.repeat((widths[index] ?? 0) - width(cell));
  return rows.map((row) => (indent + row.map(pad).join('  ')).trimEnd()).join('\n');
}

/** An ISO time on the local clock, with its date unless it is today. */
export function localTime(time: string): string {
  const [date, clock = ''] = localIso(Date.parse(time)).split('T');
  return localIso(Date.now()).startsWith(`${date}T`) ? clock.slice(0, 8) : `${date} ${clock.slice(0, 5)}`;
}

/** Joins the blocks that are there. */
export function lines(...blocks: (string | false | null | undefined)[]): string {
  return blocks.filter((block) => typeof block === 'string').join('\n');
}
