import type { Role } from '../config/config.ts';

export interface Usage {
  /** Input, output and cache writes. */
  tokens: number;
  cacheReadTokens: number;
  /** In dollars; null if the CLI does not say. */
  cost: number | null;
}

/** What an adapter needs to go on with a conversation in the next turn. It is stored as JSON. */
export interface Conversation {
  id: string;
  /** For a CLI that reports running totals. */
  totals?: Usage;
}

/** `login` is all that only a person can put right. `unsent` never reached the model, and may be sent again at once. */
export type Failure =
  { kind: 'rate-limit'; detail: string; resetsAt?: number } | { kind: 'login' | 'failed' | 'unsent'; detail: string };

export interface StreamSummary {
  /** This turn's alone; null if unknown. */
  usage: Usage | null;
  /** Null makes the next turn begin a new one. */
  conversation: Conversation | null;
  failure: Failure | null;
}

export interface StreamEnd {
  exitCode: number | null;
  tail: string;
}

/** Follows one turn's stdout. */
export interface StreamReader {
  /** Takes one line, and returns what to write to the turn's log for it, if anything. */
  line(line: string): string | undefined;
  /**
   * Called after each batch of lines, to enforce the token limit, and at the end with the end of the log. A failure
   * before the end says that the CLI is retrying in vain, and that the turn is to be ended.
   */
  summary(end?: StreamEnd): StreamSummary;
}

export interface TurnRequest {
  role: Role;
  worktree: string;
  conversation: Conversation | null;
  /** Folders outside the worktree that committing and reporting write to. */
  writable: string[];
  /** The tool's setup and gate, which the agent may run. */
  commands: string[];
  /** Reporting or the tool's setup needs the network. */
  network?: boolean;
}

/** How one agent CLI is run. It gets the prompt on stdin. */
export interface Adapter {
  launch(request: TurnRequest): { argv: string[]; env?: Record<string, string> };
  /** Absent for an agent whose output is plain text. */
  reader?(conversation: Conversation | null, env: Record<string, string>): StreamReader;
}
