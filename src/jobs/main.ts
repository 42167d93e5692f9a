// The main process of a job's unit. When it exits, systemd ends whatever the command left running.
import { spawn } from 'node:child_process';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import type { Failure } from '../agents/adapter.ts';
import { adapters } from '../agents/index.ts';
import { readJson } from '../base/files.ts';
import { limits } from '../base/limits.ts';
import { now, timerMs } from '../base/time.ts';
import { inWholeLines, JobLog } from './log.ts';
import type { JobFiles, JobResult, JobSpec } from './spec.ts';

/** How long output may go on after the command's exit: a child that it left behind can hold the pipes open for ever. */
const lingerMs = 100;

/** How long an agent that is cut off gets to tell what it has used. */
const lastWordsMs = 3000;

function run(spec: JobSpec, files: JobFiles): void {
  const started = now();
  const log = new JobLog(files.log, spec.secrets ?? []);
  const reader = spec.agent && adapters[spec.agent.adapter].reader?.(spec.agent.conversation, spec.env);
  const [file = '', ...args] = spec.argv;
  const child = spawn(file, args, { cwd: spec.cwd, env: spec.env, detached: Boolean(reader) });
  let interrupted = false;
  let cut: { end: JobResult['end']; failure: Failure | null } | undefined;

  const finish = (end: JobResult['end']): never => {
    for (const flush of flushes.splice(0)) flush();
    const exitCode = end === 'exited' && (child.exitCode ?? -1) >= 0 ? child.exitCode : null;
    const agent = reader?.summary({ exitCode, tail: log.tail });
    if (agent && cut) agent.failure = cut.failure;
    if (agent?.failure) agent.failure.detail = log.redact(agent.failure.detail);
    const durationMs = now().monotonicMs - started.monotonicMs;
    const result: JobResult = { end, exitCode, tail: log.tail, startedAt: started.epochMs, durationMs, agent };
    writeFileSync(`${files.result}.part`, JSON.stringify(result), { mode: 0o600 });
    renameSync(`${files.result}.part`, files.result);
    process.exit(0);
  };

  const cutOff = (end: JobResult['end'], failure: Failure | null = null): void => {
    if (cut) return;
    cut = { end, failure };
    setTimeout(finish, reader ? lastWordsMs : 0, end);
    // To the whole group, as with Ctrl-C: the CLI may be behind a shell or a wrapper.
    if (reader && child.pid && child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGINT');
  };

  const takeStdout = (lines: string): void => {
    if (!reader) {
      log.write(lines);
      return;
    }
    for (const line of lines.split('\n')) {
      const shown = line && reader.line(line);
      if (shown) log.write(`${shown}\n`);
    }
    const { usage, failure } = reader.summary();
    if ((usage?.tokens ?? 0) > (spec.agent?.tokenLimit ?? 0)) cutOff('token-limit');
    // The CLI retries in vain, and would hold its seat for as long as it does.
    else if (failure) cutOff('exited', failure);
  };
  const flushes = [
    inWholeLines(child.stdout, takeStdout, reader && limits.lineBytes),
    inWholeLines(child.stderr, (lines) => log.write(lines)),
  ];

  const exited = (): never => finish(cut?.end ?? (interrupted ? 'interrupted' : 'exited'));
  child.on('error', (error) => log.write(`Cannot run ${file} in ${spec.cwd}: ${error.message}\n`));
  child.on('exit', () => cut || setTimeout(exited, lingerMs));
  // The command may die of a stop's SIGTERM before this process has handled its own.
  child.on('close', (code) => (code === 0 ? exited() : setTimeout(exited, 20)));
  child.stdin.on('error', () => {}).end(spec.stdin);
  // Timers run on the monotonic clock, so a suspend does not count.
  setTimeout(cutOff, timerMs(spec.timeoutMs), 'timeout');
  // systemd signals the command too. Wait for it, to record the usage that it reports as it ends.
  process.on('SIGTERM', () => {
    interrupted = true;
  });
}

const files = JSON.parse(process.argv[4] ?? '') as JobFiles;
const spec = readJson<JobSpec>(files.spec);
// With the spec gone, a restart of this unit cannot send the prompt a second time.
rmSync(files.spec, { force: true });
if (spec) run(spec, files);
