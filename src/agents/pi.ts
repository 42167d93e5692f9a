import type { Adapter, Usage } from './adapter.ts';
import { commandLine } from './command-line.ts';
import { JsonStream, showCall, showOutput, textOf } from './stream.ts';
import { count, sumUsage } from './usage.ts';

export interface PiMessage {
  role: string;
  content?: string | { text?: string }[];
  stopReason?: string;
  errorMessage?: string;
  usage?: { input: number; output: number; cacheRead: number; cacheWrite: number; cost?: { total: number } };
}

type Event =
  | { type: 'session'; id: string }
  | { type: 'message_end'; message: PiMessage }
  | { type: 'tool_execution_start'; toolName: string; args: Record<string, unknown> }
  | { type: 'auto_retry_start'; attempt: number };

export function usageOfPi({ usage }: PiMessage): Usage | null {
  if (!usage) return null;
  const tokens = count(usage.input, usage.output, usage.cacheWrite);
  return { tokens, cacheReadTokens: count(usage.cacheRead), cost: usage.cost?.total ?? null };
}

/** pi exits with 0 after a failed request, so only its last message tells how the turn went. */
class PiStream extends JsonStream<Event> {
  #usage: Usage | null = null;

  protected take(event: Event): string | undefined {
    if (event.type === 'session') this.id = event.id;
    if (event.type === 'auto_retry_start') this.retries = event.attempt;
    if (event.type === 'tool_execution_start') return showCall(event.toolName, event.args);
    if (event.type !== 'message_end') return undefined;
    const { role, content, stopReason, errorMessage } = event.message;
    if (role !== 'assistant') return role === 'toolResult' ? showOutput(textOf(content)) : undefined;
    this.#usage = sumUsage([this.#usage, usageOfPi(event.message)]);
    if (stopReason === 'error' || stopReason === 'aborted') return this.fail(errorMessage ?? `request ${stopReason}`);
    this.failure = null;
    return textOf(content);
  }

  protected usage(): Usage | null {
    return this.#usage;
  }
}

export const pi: Adapter = {
  launch: ({ role, conversation }) => ({
    argv: commandLine(role, [...(conversation ? ['--session', conversation.id] : []), '--print', '--mode', 'json']),
  }),
  reader: (conversation) => new PiStream('pi', conversation),
};
