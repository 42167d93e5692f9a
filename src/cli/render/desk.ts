import { oneLine } from '../../base/text.ts';
import type { DeskChange } from '../../desk/apply.ts';
import type { DeskView } from '../../desk/show.ts';
import { lines, paint, table } from '../format.ts';
import { renderChanges } from './install.ts';

export function renderDeskChange({ variables, removed, files }: DeskChange): string {
  const rows = [
    ...Object.entries(variables).map(([name, value]) => ['set', `${name}=${oneLine(value)}`]),
    ...removed.map((name) => ['unset', name]),
  ];
  return lines(
    rows.length > 0 && table(rows),
    renderChanges(files),
    rows.length > 0 && paint('dim', 'Programs that are running keep the values that they started with.'),
  );
}

export function renderDesk({ path, cleared, declared, file, manager, drift }: DeskView): string {
  const rows = [...new Set([...Object.keys(declared), ...drift])].map((name) => [
    name,
    ...[declared, file, manager].map((place) => oneLine(place[name] ?? '(unset)', 40)),
    drift.includes(name) ? paint('yellow', 'drift') : '',
  ]);
  return lines(
    table([['', 'lull.ini', 'file', 'manager'].map((title) => paint('dim', title)), ...rows]),
    `\nThe file is ${path}.`,
    cleared && 'The identity is cleared until "lull desk apply".',
    drift.length > 0 ? `Run "lull desk ${cleared ? 'clear' : 'apply'}" to end the drift.` : 'No drift.',
  );
}
