import { oneLine, plural, shellWord } from '../../base/text.ts';
import type { CloneAudit } from '../../beads/doctor.ts';
import type { Guard } from '../../beads/guard.ts';
import type { Migration } from '../../beads/migrate.ts';
import type { OwedLink } from '../../beads/outbox.ts';
import type { Provisioned } from '../../beads/provision.ts';
import type { CloneRepair, Repair } from '../../beads/repair.ts';
import { lines, localTime, paint, table } from '../format.ts';

export function renderProvisioned({ tool, path, server, id, issues, minted }: Provisioned): string {
  return lines(
    `${tool} is bound to ${server}, ${minted ? `with the new identity ${id}` : `identity ${id}`}, ${plural(issues, 'issue')}.`,
    `To keep that identity out of Git, run "lull beads guard --install" in ${path}.`,
  );
}

function renderToolAudit(audits: CloneAudit[]): string {
  const [first] = audits;
  if (!first) return '';
  const { tool, server, source, serverId, issues } = first;
  const held = issues === null ? 'unreachable' : `${serverId ?? 'no identity'}, ${plural(issues, 'issue')}`;
  const rows = audits.map(({ kind, path, localId, findings }) => [
    kind,
    path,
    localId ?? 'no identity',
    findings.length > 0 ? paint('red', findings.join(', ')) : paint('green', 'ok'),
  ]);
  const advice = new Set(audits.flatMap(({ details }) => Object.values(details)));
  return lines(
    `${paint('bold', tool)}  ${server ? `${server} (port from ${source}): ${held}` : 'no server'}`,
    table(rows, '  '),
    ...[...advice].map((each) => `  - ${each}`),
  );
}

export function renderAudits(audits: CloneAudit[]): string {
  if (audits.length === 0)
    return 'Nothing to audit. A tool uses Beads if it has "tracker = beads" in lull.ini, or a .beads folder.';
  const tools = [...new Set(audits.map(({ tool }) => tool))];
  return tools.map((name) => renderToolAudit(audits.filter(({ tool }) => tool === name))).join('\n\n');
}

function renderClones(clones: CloneRepair[], applied: boolean): string {
  const words = applied ? { rewrite: 'rewritten', create: 'created' } : { rewrite: 'to rewrite', create: 'to create' };
  const rows = clones.map(({ kind, path, action, localId }) => [
    kind,
    path,
    action === 'keep' ? 'right already' : words[action],
    action === 'rewrite' ? `from ${localId ?? 'no identity'}` : '',
  ]);
  const tracking = clones.find(({ kind, tracked }) => tracked && kind === 'repository');
  return lines(
    table(rows, '  '),
    tracking && `Git tracks the file, so this can come back. Run "lull beads guard --install" in ${tracking.path}.`,
  );
}

const previewEnd = 'This was a preview, and nothing was changed. Add --apply to go ahead.';

export function renderRepair({ server, serverId, issues, applied, clones }: Repair): string {
  return lines(
    `${server} has the identity ${serverId} and ${plural(issues, 'issue')}.`,
    renderClones(clones, applied),
    !applied && clones.some(({ action }) => action !== 'keep') && previewEnd,
  );
}

export function renderMigration(migration: Migration): string {
  const { server, id, issues, applied, resumed, writers, clones, snapshot, evidence } = migration;
  const state = resumed ? 'has' : applied ? 'now has' : 'is to get';
  const files = [
    ['snapshot', snapshot ?? '', applied || resumed ? 'restored and compared' : 'to take, restore and compare first'],
    ['evidence', evidence ?? ''],
  ];
  return lines(
    `${server}, with ${plural(issues, 'issue')}, ${state} the identity ${id}.`,
    snapshot && table(files, '  '),
    renderClones(clones, applied),
    writers.length > 0 && `First stop what may write: ${writers.join('; ')}.`,
    !applied && previewEnd,
  );
}

export function renderGuard({ path, ok, files, arrival, changed }: Guard): string {
  return lines(
    ...changed.map((file) => `Added the guard to ${file}`),
    ok && `No Beads metadata file is tracked or staged in ${path}.`,
    files.length > 0 &&
      lines(
        `Git tracks or stages ${files.join(', ')}, which holds one clone's Beads identity. In ${path}, run:`,
        `  git rm --cached -- ${files.map(shellWord).join(' ')}`,
        'Then commit. Pulling that commit deletes the file, and "lull beads repair-identity" makes it again.',
      ),
    arrival && `A Beads metadata file comes in with ${arrival}. Rewrite the branch without it.`,
  );
}

export function renderOutbox(owed: OwedLink[]): string {
  if (owed.length === 0) return 'Nothing is owed to Beads.';
  const rows = owed.map(({ note, owes, bead, attempts, leased, nextTry, lastError }) => [
    note,
    bead ? `${owes} ${bead}` : owes,
    String(attempts),
    leased ? 'running' : localTime(nextTry),
    oneLine(lastError ?? '', 400),
  ]);
  return table([['NOTE', 'OWES', 'ATTEMPTS', 'NEXT TRY', 'LAST ERROR'], ...rows]);
}
