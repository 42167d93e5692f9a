import type { Adapter, TurnRequest, Usage } from './adapter.ts';
import { commandLine } from './command-line.ts';
import { JsonStream, showCall, showOutput, textOf } from './stream.ts';
import { count, sumUsage, usageSince } from './usage.ts';

const gitVerbs = 'add commit status diff log show mv rm restore checkout reset revert merge rebase cherry-pick';
const everyday = [
  ...gitVerbs.split(' ').map((verb) => `git ${verb}`),
  ...['report', 'mail send', 'mail list', 'note show', 'note list', 'note add'].map((words) => `lull ${words}`),
];

/** With these an agent would prompt itself, past the ledger, or leave the worktree that lull gave it. */
const withheldTools = ['ScheduleWakeup', 'CronCreate', 'EnterWorktree'];

/** Claude Code judges each command of a compound line by itself. */
function commandsIn(line: string): string[] {
  const commands = line.match(/(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[<>]&|[^;&|\n])+/g) ?? [];
  return commands.map((command) => command.trim()).filter(Boolean);
}

function rules({ role, commands }: TurnRequest): string[] {
  const literal = (command: string): string => command.replace(/[\\()]/g, '\\$&');
  const prefixes = [...everyday, ...[...commands, ...role.allow].flatMap(commandsIn)];
  return [...prefixes.map((each) => `Bash(${literal(each)}:*)`), ...commands.map((line) => `Bash(${literal(line)})`)];
}

type Counts = Record<string, unknown>;

interface Block {
  type: string;
  text?: string;
  name?: string;
  input?: Record<string, unknown>;
  content?: string | { text?: string }[];
}

interface Message {
  id: string;
  usage?: Counts;
  content: Block[];
}

type Event =
  | { type: 'system'; subtype: string; session_id: string; attempt: number; error: string; error_status: number | null }
  | { type: 'stream_event'; event: { message?: Message; usage?: Counts }; parent_tool_use_id: string | null }
  | { type: 'assistant'; message: Message; error?: string }
  | { type: 'user'; message: Message }
  | { type: 'rate_limit_event'; rate_limit_info: { status: string; resetsAt?: number } }
  | {
      type: 'result';
      is_error: boolean;
      subtype: string;
      result?: string;
      errors?: string[];
      total_cost_usd?: number;
      modelUsage?: Record<string, Counts>;
    };

class ClaudeStream extends JsonStream<Event> {
  /** A message's counts are sent again with each of its blocks, so they are kept by its id. */
  readonly #counts = new Map<string, Counts>();
  /** The message that each agent, main or sub, is writing. */
  readonly #writing = new Map<string | null, string>();
  #resetsAt: number | undefined;

  protected take(event: Event): string | undefined {
    switch (event.type) {
      case 'system':
        if (event.subtype === 'init') this.id = event.session_id;
        if (event.subtype !== 'api_retry') return undefined;
        return this.fail(`${event.error} (status ${event.error_status ?? 'none'})`, event.attempt);
      case 'stream_event': {
        const { message, usage } = event.event;
        if (message) this.#writing.set(event.parent_tool_use_id, message.id);
        this.#note(this.#writing.get(event.parent_tool_use_id), message?.usage ?? usage);
        return undefined;
      }
      case 'assistant':
        if (event.error) return this.fail(`${textOf(event.message.content)} (${event.error})`);
        this.failure = null;
        this.#note(event.message.id, event.message.usage);
        return event.message.content
          .flatMap(({ name, input, text }) => (name ? showCall(name, input) : (text ?? [])))
          .join('\n');
      case 'user':
        return Array.isArray(event.message.content)
          ? showOutput(event.message.content.map(({ content }) => textOf(content)).join('\n'))
          : undefined;
      case 'rate_limit_event': {
        const { status, resetsAt } = event.rate_limit_info;
        this.#resetsAt = status === 'rejected' && resetsAt ? resetsAt * 1000 : undefined;
        return undefined;
      }
      case 'result':
        return this.#end(event);
    }
  }

  protected override fail(message: string, retries?: number): string {
    const shown = super.fail(message, retries);
    if (this.failure?.kind === 'rate-limit') this.failure.resetsAt = this.#resetsAt ?? this.failure.resetsAt;
    return shown;
  }

  protected usage(): Usage | null {
    const streamed = sumUsage(
      [...this.#counts.values()].map((counts) => ({
        tokens: count(counts.input_tokens, counts.output_tokens, counts.cache_creation_input_tokens),
        cacheReadTokens: count(counts.cache_read_input_tokens),
        cost: null,
      })),
    );
    const counted = this.totals && usageSince(this.totals, this.resumed?.totals, streamed?.tokens);
    // A background task can set the model going again after a result.
    return counted && counted.tokens >= (streamed?.tokens ?? 0) ? counted : streamed;
  }

  #note(id: string | undefined, counts: Counts | undefined): void {
    if (!id || !counts) return;
    const known = this.#counts.get(id) ?? {};
    for (const [name, value] of Object.entries(counts)) known[name] = Math.max(count(known[name]), count(value));
    this.#counts.set(id, known);
  }

  #end(result: Extract<Event, { type: 'result' }>): string | undefined {
    const totals = sumUsage(
      Object.values(result.modelUsage ?? {}).map((counts) => ({
        tokens: count(counts.inputTokens, counts.outputTokens, counts.cacheCreationInputTokens),
        cacheReadTokens: count(counts.cacheReadInputTokens),
        cost: null,
      })),
    );
    if (totals) this.totals = sumUsage([{ ...totals, cost: result.total_cost_usd ?? null }]) ?? totals;
    if (!result.is_error) this.failure = null;
    else if (!this.failure) return this.fail(result.errors?.join('; ') || result.result || result.subtype);
    return undefined;
  }
}

export const claude: Adapter = {
  launch: (request) => ({
    argv: commandLine(request.role, [
      ...['--allowedTools', ...rules(request)],
      ...['--disallowedTools', ...withheldTools],
      ...['--permission-mode', 'acceptEdits'],
      ...(request.conversation ? ['--resume', request.conversation.id] : []),
      // Without partial messages, output tokens are told only as the turn ends.
      ...['--print', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'],
    ]),
  }),
  reader: (conversation) => new ClaudeStream('claude', conversation),
};
