import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { plural } from '../base/text.ts';
import type { Context } from '../context.ts';
import { applyDesk, clearDesk } from '../desk/apply.ts';
import { findProgram } from '../desk/programs.ts';
import { showDesk } from '../desk/show.ts';
import { install } from '../install/install.ts';
import { isChanged } from '../install/managed-files.ts';
import { readInstallRecord } from '../install/record.ts';
import { selfCommand } from '../self.ts';
import { factoryUnits, targetUnit, unitPatterns } from '../systemd/names.ts';
import { type Finding, type Level, ok, orOk, problem, warning } from './finding.ts';

const reinstall = 'Run "lull install", or "lull doctor --fix".';

/** The lull that the units run, if it is still there and is not this one. Its files are not this one's to judge. */
function otherLull({ paths }: Context): string | undefined {
  const script = readInstallRecord(paths)?.command[1];
  return script && script !== selfCommand[1] && existsSync(script) ? script : undefined;
}

export function checkNode(context: Context): Finding[] {
  const [node, script] = readInstallRecord(context.paths)?.command ?? selfCommand;
  const gone = findProgram(node) ? (existsSync(script) ? undefined : `the lull at ${script}`) : `the Node at ${node}`;
  if (!gone) return [ok(node)];
  const fix = otherLull(context) ? undefined : () => install(context);
  return [problem(`The units and menu entries run ${gone}, which has moved or is gone.`, reinstall, fix)];
}

function editedFinding(path: string): Finding {
  const where = /\.(service|target|slice)$/.test(path) ? `to "systemctl --user edit ${basename(path)}"` : 'elsewhere';
  const remedy = `To take lull's version, move your changes ${where}, and run "lull install --force", which saves a copy.`;
  return warning(`${path} was edited, so upgrades leave it as it is.`, remedy);
}

export async function checkFiles(context: Context): Promise<Finding[]> {
  const fix = (): Promise<unknown> => install(context);
  if (!readInstallRecord(context.paths)) return [problem('The units are not installed.', reinstall, fix)];
  const other = otherLull(context);
  if (other)
    return [
      warning(`The units run another lull: ${other}.`, 'Use that one, or run "lull install" to switch to this one.'),
    ];
  // The identity has a check of its own.
  const changes = (await install(context, { dryRun: true })).filter(
    ({ path }) => basename(dirname(path)) !== 'environment.d',
  );
  const stale = changes.filter(isChanged);
  const names = stale.map(({ path }) => basename(path)).join(', ');
  // A new role lacks its menu entry until the next install, and works all the same.
  const level: Level = stale.every(({ path }) => path.endsWith('.desktop')) ? 'warning' : 'problem';
  const findings = [
    ...(stale.length > 0 ? [{ ...problem(`Stale or missing: ${names}.`, reinstall, fix), level }] : []),
    ...changes.filter(({ action }) => action === 'kept').map(({ path }) => editedFinding(path)),
  ];
  return orOk(findings, `${plural(changes.length, 'file')} as this lull writes them`);
}

export async function checkUnits({ manager, paths }: Context): Promise<Finding[]> {
  if (!readInstallRecord(paths)) return [];
  const findings: Finding[] = [];
  for (const name of factoryUnits) {
    const state = await manager.unitProperty<string>(name, 'Unit', 'LoadState');
    const remedy = `See "systemctl --user status ${name}". "lull install --force" writes the file anew.`;
    if (state !== 'loaded') findings.push(problem(`The manager has ${name} as ${state}.`, remedy));
  }
  for (const { name, active } of (await manager.units(...unitPatterns)).values()) {
    const remedy = `See "lull logs" or "journalctl --user -u ${name}", then "systemctl --user reset-failed ${name}".`;
    if (active === 'failed') findings.push(warning(`${name} has failed.`, remedy));
  }
  return orOk(findings, `the manager has loaded ${targetUnit} and its services`);
}

export async function checkIdentity(context: Context): Promise<Finding[]> {
  const { drift, cleared, declared } = await showDesk(context);
  if (drift.length === 0) return [ok(cleared ? 'cleared' : `${declared.LULL_ACTOR} at ${declared.LULL_DESK}`)];
  const detail = `Drift: environment.d or the manager has the wrong value for ${drift.join(', ')}.`;
  const remedy = `Run "lull desk ${cleared ? 'clear' : 'apply'}", or "lull doctor --fix".`;
  return [problem(detail, remedy, () => (cleared ? clearDesk : applyDesk)(context))];
}
