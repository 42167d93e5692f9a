// Runs a tool's setup and gate on one commit in the refinery's clone, and keeps the evidence.
import { appendFileSync } from 'node:fs';
import { failed } from '../base/errors.ts';
import { sleep } from '../base/time.ts';
import { bindWorkspace } from '../beads/refinery.ts';
import type { Db, Row } from '../catalog/schema.ts';
import type { Tool } from '../config/config.ts';
import { jobEnvironment, runJob } from '../jobs/jobs.ts';
import { gateListPath } from '../jobs/spec.ts';
import type { ServiceTools } from '../service/service.ts';
import { jobUnit } from '../systemd/names.ts';
import { checkOut, refineryClone } from './clone.ts';

export type Gate = Omit<Row<'gates'>, 'id' | 'tool' | 'desk'>;

/** A commit, and the notes that it would land. */
interface Subject {
  commit: string;
  notes: readonly string[];
}

async function runStep(
  { context }: ServiceTools,
  tool: Tool,
  { commit, notes }: Subject,
  command: string,
): Promise<Gate> {
  const unit = jobUnit('gate', `${commit.slice(0, 10)}-${crypto.randomUUID().slice(0, 8)}`);
  for (const note of notes) appendFileSync(gateListPath(context.paths, note), `${unit}\n`, { mode: 0o600 });
  const { end, exitCode, tail, startedAt, durationMs } = await runJob(context, unit, `lull gate of ${tool.name}`, {
    argv: ['/bin/sh', '-c', command],
    cwd: refineryClone(context.paths, tool),
    env: jobEnvironment(context),
    timeoutMs: tool.gateTimeoutMs,
  });
  if (end === 'interrupted') throw failed('its gate was killed from outside, perhaps for lack of memory');
  const outcome = end === 'timeout' ? end : exitCode === 0 ? 'passed' : 'failed';
  const times = { started_at: startedAt, duration_ms: durationMs };
  return { commit_id: commit, command, outcome, exit_code: exitCode, output: tail, ...times };
}

/** A setup that fails stands for the gate. An interrupted run is no evidence, and throws. */
export async function runGate(tools: ServiceTools, tool: Tool, command: string, subject: Subject): Promise<Gate> {
  const { commit } = subject;
  const clone = refineryClone(tools.context.paths, tool);
  await checkOut(clone, commit);
  await bindWorkspace(tools.context, tool, clone);
  const setup = tool.setup ? await runStep(tools, tool, subject, tool.setup) : undefined;
  const gate = setup && setup.outcome !== 'passed' ? setup : await runStep(tools, tool, subject, command);
  tools.log('info', `gate of ${tool.name} at ${commit.slice(0, 10)}: ${gate.outcome}`);
  return gate;
}

/** Waits for a catalog that is down: a gate may have taken an hour. */
export async function recordGate(tools: ServiceTools, tool: Tool, gate: Gate, notes: string[]): Promise<void> {
  const { catalog } = tools;
  const insert = async (tx: Db): Promise<true> => {
    const { id } = await tx
      .insertInto('gates')
      .values({ ...gate, tool: tool.name, desk: catalog.desk })
      .returning('id')
      .executeTakeFirstOrThrow();
    const links = notes.map((note) => ({ note, gate: id }));
    if (links.length > 0) await tx.insertInto('gate_notes').values(links).execute();
    return true;
  };
  while (!(await catalog.write(insert, { quiet: true }).catch(() => false))) await sleep(1000);
}

/** Whether this very commit has passed already, with all these notes in it. */
export async function hasPassed(tx: Db, command: string, commit: string, notes: string[]): Promise<boolean> {
  const passed = await tx
    .selectFrom('gate_notes')
    .innerJoin('gates', 'gates.id', 'gate')
    .select('note')
    .distinct()
    .where('note', 'in', notes)
    .where((eb) => eb.and({ commit_id: commit, command, outcome: 'passed' }))
    .execute();
  return passed.length === notes.length;
}

const freshMs = 10 * 60_000;

/** Whether the commit's last gate on this desk passed, so lately that the machine is unlikely to have changed. */
export async function hasJustPassed(tx: Db, desk: string, command: string, commit: string): Promise<boolean> {
  const last = await tx
    .selectFrom('gates')
    .select(['outcome', 'started_at', 'duration_ms'])
    .where((eb) => eb.and({ commit_id: commit, command, desk }))
    .orderBy('id', 'desc')
    .executeTakeFirst();
  return last?.outcome === 'passed' && Date.now() - last.started_at - last.duration_ms < freshMs;
}
