// What the readers of the CLIs' JSON streams have in common.
import type { Conversation, Failure, StreamEnd, StreamReader, StreamSummary, Usage } from './adapter.ts';
import { failureOf } from './failure.ts';

/** Enough for a CLI to ride out a blip or renew its token. After that, lull's own pause or a person does better. */
const mostRetries = 3;
const shownLines = 12;

/** Cut between lines only: half a secret would no longer be found and hidden. */
export function showOutput(output: string): string | undefined {
  const lines = output.trimEnd().split('\n');
  const cut = lines.length > shownLines ? [`(${lines.length - shownLines} lines before these)`] : [];
  return output.trim() ? [...cut, ...lines.slice(-shownLines)].map((line) => `  ${line}`).join('\n') : undefined;
}

export function showCall(tool: string, input: Record<string, unknown> = {}): string {
  if (typeof input.command === 'string') return `$ ${input.command}`;
  return `> ${tool} ${input.file_path ?? input.path ?? JSON.stringify(input)}`;
}

/** The text of a message's or a tool result's content. */
export function textOf(content: string | { text?: string }[] | undefined): string {
  return typeof content === 'string' ? content : (content ?? []).flatMap(({ text }) => text ?? []).join('\n');
}

export abstract class JsonStream<Event> implements StreamReader {
  protected readonly resumed: Conversation | null;
  /** Set when the CLI has opened the conversation. */
  protected id: string | undefined;
  /** The conversation's totals, for a CLI that reports them. */
  protected totals: Usage | undefined;
  /** The last error, unless the model has answered since. */
  protected failure: Failure | null = null;
  /** How often the CLI has said that it tries again after that error. */
  protected retries = 0;
  readonly #name: string;
  #hasShownEvent = false;

  constructor(name: string, resumed: Conversation | null) {
    this.#name = name;
    this.resumed = resumed;
  }

  /** Returns what the log shows for the event. */
  protected abstract take(event: Event): string | undefined;
  protected abstract usage(): Usage | null;

  protected fail(message: string, retries = 0): string {
    this.failure = failureOf(message);
    this.retries = retries;
    return `! ${message}`;
  }

  line(line: string): string | undefined {
    try {
      if (!line.startsWith('{')) return line;
      const shown = this.take(JSON.parse(line) as Event);
      this.#hasShownEvent ||= Boolean(shown);
      return shown;
    } catch {
      // A wrapper's own output, or an event of a shape that this version does not know.
      return line;
    }
  }

  summary(end?: StreamEnd): StreamSummary {
    const usage = this.usage();
    const isVain = this.retries >= mostRetries && this.failure?.kind !== 'failed';
    const failure = end ? this.#lastFailure(end, usage) : isVain ? this.failure : null;
    const id = this.id ?? this.resumed?.id;
    // A conversation that the provider refuses outright, say for its length, would be refused in every later turn.
    const isUsable = failure?.kind !== 'unsent' && (failure?.kind !== 'failed' || usage !== null);
    const totals = this.totals ?? (id === this.resumed?.id ? this.resumed?.totals : undefined);
    return { usage, conversation: id && isUsable ? { id, totals } : null, failure };
  }

  #lastFailure({ exitCode, tail }: StreamEnd, usage: Usage | null): Failure | null {
    if (!this.id && (exitCode === 126 || exitCode === 127)) {
      const advice = "Install it, or set the role's command";
      return { kind: 'login', detail: `${this.#name} cannot be run: ${tail.trim()}. ${advice}` };
    }
    if (!this.id && this.resumed && exitCode !== null) {
      return { kind: 'unsent', detail: `${this.#name} could not resume its conversation, so a new one begins` };
    }
    if (this.failure || usage || this.#hasShownEvent || !exitCode) return this.failure;
    // It ended before any answer, so the log holds only the CLI's own words.
    return failureOf(tail.trim() || `${this.#name} exited with ${exitCode}`);
  }
}
