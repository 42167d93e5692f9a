import { join } from 'node:path';
import { plural, shellWord } from '../../base/text.ts';
import type { Initialised } from '../../install/init.ts';
import type { FileChange } from '../../install/managed-files.ts';
import type { PrefixChange } from '../../install/prefix.ts';
import { lines, paint, table } from '../format.ts';
import { renderDeployment } from './deploy.ts';

export function renderChanges(changes: FileChange[], dryRun = false): string {
  const shown = changes.filter(({ action }) => action !== 'unchanged');
  const rows = shown.map(({ action, path, saved }) => [
    action === 'kept' ? paint('yellow', 'kept, as you edited it') : `${dryRun ? 'would be ' : ''}${action}`,
    saved ? `${path} (your version: ${saved})` : path,
  ]);
  const unchanged = changes.length - shown.length;
  return (
    lines(rows.length > 0 && table(rows), unchanged > 0 && `${plural(unchanged, 'file')} unchanged.`) ||
    'Nothing to do.'
  );
}

export function renderInstalled({ prefix, dryRun, changes, deployment }: PrefixChange, searchPath = ''): string {
  const bin = join(prefix, 'bin');
  const outcome = deployment?.targets[0]?.before
    ? renderDeployment(deployment)
    : 'lull is installed, and nothing was started. Next: "lull init" in a repository, then "lull doctor".';
  const reach = `${bin} is not on PATH. Add to your shell's profile: export PATH=${shellWord(bin)}:"$PATH"`;
  return lines(
    renderChanges(changes, dryRun),
    !dryRun && `\n${outcome}`,
    !dryRun && !searchPath.split(':').includes(bin) && paint('yellow', reach),
  );
}

export function renderInit({ path, added, tool, agents, installed }: Initialised, dryRun = false): string {
  const next = !tool
    ? 'This is no git repository. Run "lull init" in one to register it.'
    : tool.gate
      ? `Next: ${installed ? '' : 'lull install; '}lull tool ${tool.name} feature-request "…"; lull start`
      : 'No test command was found, so the repository is not registered. Run "lull init --gate COMMAND" (or --gate none).';
  return lines(
    added ? `${dryRun ? 'Would add' : 'Added'} to ${path}:\n\n${added}` : `${path} needs no change.`,
    agents.length === 0 && added.includes('[role.') && paint('yellow', 'No agent CLI was found: claude, codex or pi.'),
    next,
  );
}
