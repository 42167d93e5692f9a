import { formatCount, plural } from '../../base/text.ts';
import type { PinResult, Verification } from '../../deploy/deploy.ts';
import { describeDrift } from '../../deploy/drift.ts';
import { type OldCode, piReload } from '../../deploy/old-code.ts';
import type { Deployment } from '../../deploy/outcome.ts';
import type { Pruned } from '../../deploy/prune.ts';
import type { DeployReceipt } from '../../deploy/receipts.ts';
import { lines, localTime, paint, table } from '../format.ts';

function short(sha256: string | null): string {
  return sha256?.slice(0, 12) ?? 'nothing';
}

export function renderPin({ pin, source, targets }: PinResult): string {
  const rows = targets.flatMap((target) => {
    const counts = (['added', 'changed', 'removed'] as const)
      .filter((change) => target[change] > 0)
      .map((change) => `${formatCount(target[change])} ${change}`);
    return [
      ['target', short(target.sha256), `${target.path} (${counts.join(', ') || 'no change'})`],
      ...target.links.map((link) => ['', 'link', link]),
      ...(target.copyOf ? [['', 'copy', `independent of ${target.copyOf}, with the same content`]] : []),
    ];
  });
  return lines(
    table([['candidate', short(source.sha256), source.path], ...rows]),
    `Pinned in ${pin}. Nothing is deployed yet.`,
  );
}

function renderOldCode(oldCode: readonly OldCode[]): string | false {
  const commands = new Set(oldCode.map(({ reload }) => reload));
  const groups = [...commands].map((command) => {
    const rows = oldCode.filter(({ reload }) => reload === command).map(({ name, pid }) => [name, `pid ${pid}`]);
    const how = command === piReload ? `type ${command} in pi` : command;
    const advice = how ? `Reload when it suits you: ${how}` : 'Restart these when it suits you.';
    return lines(table(rows, '  '), `    ${advice}`);
  });
  return groups.length > 0 && lines(paint('yellow', 'Still running the old files:'), ...groups);
}

export function renderDeployment(deployment: Deployment): string {
  const { receipt, result, already, targets, oldCode } = deployment;
  const rows = targets.map(({ path, before, sha256, saved }) => [
    path,
    saved ? `${short(before)} → ${short(sha256)}` : 'no change',
  ]);
  const passed = new Set(deployment.kind === 'deploy' ? deployment.canary.map((each) => each.passed) : []);
  return lines(
    `${paint('green', `${plural(targets.length, 'target')} ${result}`)}${already ? ' already' : ''}. Nothing was restarted.`,
    table(rows, '  '),
    ...[...passed].map((text) => `Canary: ${text}.`),
    renderOldCode(oldCode),
    `Receipt: ${receipt}`,
    deployment.kind === 'deploy' &&
      `Accepting the change is up to you. To undo it: lull deploy rollback ${deployment.id}`,
  );
}

export function renderVerification({ verified, drift, restorable, oldCode }: Verification): string {
  return lines(
    verified ? paint('green', 'Every target matches its pins.') : paint('red', 'These differ from their pins:'),
    !verified && describeDrift(drift),
    verified && !restorable && 'It cannot be rolled back: a saved tree was pruned, removed or changed.',
    renderOldCode(oldCode),
  );
}

export function renderDeployments(receipts: readonly DeployReceipt[]): string {
  const rows = receipts.map((receipt) => [
    String(receipt.id),
    localTime(receipt.at),
    receipt.kind === 'deploy' ? `deployed ${short(receipt.source.sha256)}` : `rolled back ${receipt.undoes}`,
    receipt.targets.map(({ path }) => path).join(', '),
  ]);
  return table(rows) || 'No deployments.';
}

export function renderPruned({ removed, edited }: Pruned): string {
  return lines(
    `${plural(removed.length, 'saved tree')} removed.`,
    ...edited.map((path) => `Kept, as it was edited: ${path}`),
  );
}
