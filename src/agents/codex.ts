import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePaths } from '../base/paths.ts';
import { linesAfter, type Position } from '../logs/file.ts';
import type { Adapter, Conversation, Usage } from './adapter.ts';
import { commandLine } from './command-line.ts';
import { JsonStream, showCall, showOutput } from './stream.ts';
import { count, usageSince } from './usage.ts';

type Counts = Record<string, unknown>;

interface Item {
  type: string;
  text?: string;
  message?: string;
  command?: string;
  aggregated_output?: string;
  changes?: { path: string; kind: string }[];
  tool?: string;
}

type Event =
  | { type: 'thread.started'; thread_id: string }
  | { type: 'item.started' | 'item.completed'; item: Item }
  | { type: 'turn.completed'; usage: Counts }
  | { type: 'turn.failed'; error: { message: string } }
  | { type: 'error'; message: string };

/** Codex counts cache reads as input. */
function usageOf(counts: Counts): Usage {
  const cacheReadTokens = count(counts.cached_input_tokens);
  const freshInput = count(counts.input_tokens) - cacheReadTokens;
  return { tokens: count(freshInput, counts.output_tokens), cacheReadTokens, cost: null };
}

/** The folders are year, month and day, so the newest are searched first. */
function findRollout(folder: string, id: string): string | undefined {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? 1 : -1))) {
    const path = join(folder, entry.name);
    const found = entry.isDirectory() ? findRollout(path, id) : entry.name.endsWith(`${id}.jsonl`) && path;
    if (found) return found;
  }
  return undefined;
}

function showItem({ type, text, message, aggregated_output, changes, tool }: Item): string | undefined {
  if (type === 'agent_message') return text;
  if (changes) return changes.map(({ kind, path }) => showCall(kind, { path })).join('\n');
  return message ?? (tool ? showCall(tool) : showOutput(aggregated_output ?? ''));
}

class CodexStream extends JsonStream<Event> {
  readonly #sessions: string;
  #rollout: string | undefined;
  #position: Position | undefined;

  constructor(resumed: Conversation | null, env: Record<string, string>) {
    super('codex', resumed);
    this.#sessions = join(env.CODEX_HOME || join(env.HOME ?? '', '.codex'), 'sessions');
    // Codex tells a reset on its own clock, which this process must share to read it.
    if (env.TZ) process.env.TZ = env.TZ;
  }

  protected take(event: Event): string | undefined {
    switch (event.type) {
      case 'thread.started':
        this.id = event.thread_id;
        return undefined;
      case 'item.started':
        return event.item.command && showCall('shell', { command: event.item.command });
      case 'item.completed':
        if (event.item.type !== 'error') this.failure = null;
        return showItem(event.item);
      case 'turn.completed':
        this.failure = null;
        this.#raise(usageOf(event.usage));
        return undefined;
      case 'turn.failed':
        return this.failure?.detail === event.error.message ? undefined : this.fail(event.error.message);
      case 'error':
        return this.fail(event.message, Number(/^Reconnecting\.+ (\d+)/.exec(event.message)?.[1] ?? 0));
    }
  }

  protected usage(): Usage | null {
    try {
      this.#readRollout();
    } catch {
      // The file is Codex's own affair. Without it, usage still comes as the turn ends.
    }
    const before = this.id === this.resumed?.id ? this.resumed?.totals : undefined;
    return this.totals ? usageSince(this.totals, before) : null;
  }

  #raise(totals: Usage): void {
    if (totals.tokens >= (this.totals?.tokens ?? 0)) this.totals = totals;
  }

  /** The stream tells usage only after a turn that ends well. The thread's own file has it after each answer. */
  #readRollout(): void {
    this.#rollout ??= this.id && findRollout(this.#sessions, this.id);
    if (!this.#rollout) return;
    const { lines, position } = linesAfter(this.#rollout, this.#position);
    this.#position = position;
    for (const line of lines.filter((each) => each.includes('"type":"token_count"'))) {
      const { payload } = JSON.parse(line) as { payload: { info?: { total_token_usage: Counts } | null } };
      if (payload.info) this.#raise(usageOf(payload.info.total_token_usage));
    }
  }
}

/** Compilers and package managers fail if they cannot write to their caches. */
function caches(): string[] {
  const { home } = resolvePaths(process.env);
  return [process.env.XDG_CACHE_HOME || join(home, '.cache'), join(home, '.npm')];
}

export const codex: Adapter = {
  launch: ({ role, conversation, writable, commands, network = false }) => ({
    argv: commandLine(
      role,
      [
        ...['exec', '--json', '--sandbox', 'workspace-write'],
        ...[...writable, ...(commands.length > 0 ? caches() : [])].flatMap((folder) => ['--add-dir', folder]),
        ...['--config', 'approval_policy="never"'],
        // Codex's own goals would prompt the model past the ledger.
        ...['--config', 'features.goals=false'],
        ...(network ? ['--config', 'sandbox_workspace_write.network_access=true'] : []),
      ],
      [...(conversation ? ['resume', conversation.id] : []), '-'],
    ),
  }),
  reader: (conversation, env) => new CodexStream(conversation, env),
};
