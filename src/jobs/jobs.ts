import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { failed } from '../base/errors.ts';
import { makePrivateDir, readText } from '../base/files.ts';
import { serviceNames } from '../config/config.ts';
import type { Context } from '../context.ts';
import { selfCommand } from '../self.ts';
import { readSessionFile } from '../session/file.ts';
import { execStart, isDown } from '../systemd/manager.ts';
import { serviceUnit, sessionUnit, sliceUnit, targetUnit } from '../systemd/names.ts';
import { type JobResult, type JobSpec, jobFiles } from './spec.ts';

/** The variables that every turn and gate gets: the session's allowlist, and nothing of the manager's. */
export function jobEnvironment(context: Context): Record<string, string> {
  const session = readSessionFile(context.paths);
  if (!session) throw failed('Cannot run a job while the factory is off. Run "lull start".');
  // A bd that has lost its server must not start an empty one.
  return { ...session.environment, LULL_JOB: '1', BEADS_DOLT_AUTO_START: '0' };
}

/** Starts a job in a transient unit, which `jobUnit` names. It fails once a stop has been asked for. */
export async function startJob(context: Context, unit: string, description: string, spec: JobSpec): Promise<void> {
  const files = jobFiles(context.paths, unit);
  for (const file of [files.spec, files.log]) makePrivateDir(dirname(file));
  for (const file of [files.log, files.result]) rmSync(file, { force: true });
  writeFileSync(files.spec, JSON.stringify(spec), { mode: 0o600 });
  const broker = serviceUnit('broker');
  await context.manager.startTransient(unit, [
    ['Description', 's', description],
    execStart([...selfCommand, 'internal', 'job', JSON.stringify(files)]),
    ['UnsetEnvironment', 'as', ['NODE_OPTIONS', 'NODE_EXTRA_CA_CERTS']],
    ['Slice', 's', sliceUnit],
    ['PartOf', 'as', [targetUnit]],
    ['Requisite', 'as', [sessionUnit]],
    // Stops run in reverse: whoever could start or reclaim a job is gone before it, and the broker outlives it.
    ['After', 'as', [sessionUnit, broker]],
    ['Before', 'as', serviceNames.map(serviceUnit).filter((service) => service !== broker)],
    ['TimeoutStopUSec', 't', BigInt(context.config().stop.timeoutMs * 1000)],
  ]);
}

/** What an ended job left: its result, `vanished` if it began but wrote none, or `unstarted` if it never began. */
export function readJobResult(context: Context, unit: string): JobResult | 'vanished' | 'unstarted' {
  const files = jobFiles(context.paths, unit);
  // A power cut can leave the file empty.
  const text = readText(files.result);
  if (text) return JSON.parse(text) as JobResult;
  return existsSync(files.log) ? 'vanished' : 'unstarted';
}

/** Removes all that is left of an ended job, but for its log. */
export async function forgetJob(context: Context, unit: string): Promise<void> {
  const { spec, result } = jobFiles(context.paths, unit);
  for (const file of [spec, result]) rmSync(file, { force: true });
  await Promise.all([context.manager.resetFailed(unit), context.manager.unwatch(unit)]);
}

/** Ends units, with all their children, and returns when they are gone. */
export async function endJobs(context: Context, units: readonly string[]): Promise<void> {
  if (units.length === 0) return;
  await Promise.all(units.map((unit) => context.manager.stop(unit)));
  await context.manager.waitFor(units, (states) => [...states.values()].every(isDown));
  await Promise.all(units.map((unit) => forgetJob(context, unit)));
}

/** Runs a job until its unit is empty. One that was killed, or that a stop kept from starting, ends as `interrupted`. */
export async function runJob(context: Context, unit: string, description: string, spec: JobSpec): Promise<JobResult> {
  const startedAt = Date.now();
  await startJob(context, unit, description, spec);
  await context.manager.waitFor([unit], (states) => isDown(states.get(unit)));
  const result = readJobResult(context, unit);
  await forgetJob(context, unit);
  if (typeof result === 'object') return result;
  return { end: 'interrupted', exitCode: null, tail: '', startedAt, durationMs: Date.now() - startedAt };
}
