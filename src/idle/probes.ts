import { messageOf } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { oneLine, withoutPasswords } from '../base/text.ts';
import { formatDuration } from '../base/time.ts';
import type { Probe } from '../config/config.ts';
import type { Context } from '../context.ts';
import { runUserCommand } from '../session/user-command.ts';
import type { Finding } from './finding.ts';

/** What the probe is busy with; nothing if it is clear. It throws if the answer is unknown. */
type Answer = Promise<string[]>;

async function askCommand(context: Context, command: string, timeoutMs: number): Answer {
  const { exitCode, timedOut, stdout, stderr } = await runUserCommand(context, command, timeoutMs);
  if (timedOut) throw new Error(`no answer within ${formatDuration(timeoutMs)}`);
  if (exitCode === 1) return [];
  if (exitCode !== 0) throw new Error(`${exitCode === null ? 'killed' : `exit ${exitCode}`} ${stderr || stdout}`);
  return stdout.trim() ? stdout.trim().split(/\s*\n\s*/) : ['busy'];
}

async function askServer(url: string, query: string, timeoutMs: number): Answer {
  const { default: pg } = await import('pg');
  const client = new pg.Client({
    connectionString: url,
    connectionTimeoutMillis: timeoutMs,
    query_timeout: timeoutMs,
    statement_timeout: timeoutMs,
  });
  client.on('error', () => {});
  try {
    await client.connect();
    await client.query('begin read only');
    // The parameter makes this a prepared statement, which cannot hold a second one.
    const text = `select * from (${query.replace(/[\s;]+$/, '')}\n) as probe limit $1`;
    const { rows } = await client.query({ text, values: [limits.listedItems], rowMode: 'array' });
    const answers = rows.map((row: unknown[]) => row.map(String).join(' '));
    // `select count(*)` and `select exists (…)` always give a row.
    return answers.length === 1 && /^(0|false)$/.test(answers[0] ?? '') ? [] : answers;
  } finally {
    await client.end();
  }
}

export async function readProbe(context: Context, probe: Probe): Promise<Finding[]> {
  const finding = (verdict: Finding['verdict'], detail: string): Finding => ({
    source: `probe:${probe.name}`,
    verdict,
    id: probe.name,
    detail: oneLine(withoutPasswords(detail), 300),
  });
  try {
    const { timeoutMs } = probe;
    const work = await (probe.kind === 'sql'
      ? askServer(probe.url, probe.query, timeoutMs)
      : askCommand(context, probe.command, timeoutMs));
    return work.length > 0 ? work.map((detail) => finding('busy', detail)) : [finding('clear', '')];
  } catch (error) {
    return [finding('unknown', messageOf(error))];
  }
}
