// The part of pi's extension API that lull uses.
import type { PiMessage } from '../agents/pi.ts';

export interface PiContext {
  cwd: string;
  hasUI: boolean;
  ui: {
    notify(message: string, type: 'info' | 'warning' | 'error'): void;
    setStatus(key: string, text: string | undefined): void;
  };
  sessionManager: { getSessionId(): string; getEntries(): { customType?: string }[] };
  model: object | undefined;
  modelRegistry: { hasConfiguredAuth(model: object): boolean };
  isIdle(): boolean;
  hasPendingMessages(): boolean;
  abort(): void;
}

export interface PiTool<Input> {
  name: string;
  label: string;
  description: string;
  /** A JSON schema. */
  parameters: object;
  execute(callId: string, input: Input): Promise<{ content: { type: 'text'; text: string }[]; details: object }>;
}

export interface PiApi {
  on(event: 'message_end', handler: (event: { message: PiMessage }) => unknown): void;
  on(event: 'tool_execution_start', handler: (event: { toolName: string }) => unknown): void;
  on(
    event: `session_${'start' | 'shutdown' | 'before_compact' | 'compact'}` | `agent_${'start' | 'end'}`,
    handler: (event: unknown, context: PiContext) => unknown,
  ): void;
  registerCommand(name: string, command: { description: string; handler(words: string): Promise<void> }): void;
  registerTool<Input>(tool: PiTool<Input>): void;
  sendUserMessage(text: string): void;
  appendEntry(customType: string): void;
}
