import { oneLine } from '../../base/text.ts';
import type { Diagnosis } from '../../doctor/doctor.ts';
import { paint, table } from '../format.ts';

const levelStyles = { ok: 'green', fixed: 'cyan', warning: 'yellow', problem: 'red', skipped: 'dim' } as const;

export function renderDiagnoses(diagnoses: Diagnosis[]): string {
  return table(
    diagnoses.flatMap(({ check, level, detail, remedy }) => [
      [paint(levelStyles[level], level), check, oneLine(detail, 600)],
      ...(remedy ? [['', '', `→ ${remedy}`]] : []),
    ]),
  );
}
