import type { LogLine } from '../../logs/logs.ts';
import { localTime, paint } from '../format.ts';

const colours = { warn: 'yellow', error: 'red' } as const;

export function renderLogLines(lines: readonly LogLine[]): string {
  const labels = new Map([...new Set(lines.map(({ source }) => source))].map((name) => [name, paint('dim', name)]));
  return lines
    .map(({ source, at, level, text }) => {
      // A line break inside a message must not pass for a line of another source.
      const indented = text.replaceAll('\n', '\n    ');
      const shown = level === 'warn' || level === 'error' ? paint(colours[level], `${level}: ${indented}`) : indented;
      return `${at ? `${localTime(at)} ` : ''}${labels.get(source)}: ${shown}`;
    })
    .join('\n');
}
