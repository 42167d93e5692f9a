// What the pi extension and the `lull` that it calls say to each other.
import type { Usage } from '../agents/adapter.ts';
import type { Report, TurnOutcome } from '../goals/machine.ts';

export const reportTool = 'lull_goal_report';

export interface PiEnding {
  outcome: TurnOutcome;
  detail?: string;
  usage: Usage | null;
  /** It ran a tool other than the report. Outside a git repository, that is the only sign of progress. */
  usedTools: boolean;
  /** The person broke the turn off, or has an error to see to. */
  pause: boolean;
}

export type PiAction =
  /** `open` is the first look at a pi session: a turn that is still open then has lost its pi. */
  | { kind: 'open' }
  | { kind: 'look' | 'show' | 'pause' | 'clear' }
  | { kind: 'set'; text: string }
  | { kind: 'resume'; text: string }
  /** `goal` is the fence: the goal that was in force as the agent's run began. */
  | { kind: 'report'; goal: string | undefined; report: Report }
  | { kind: 'settle'; turn: number; ending: PiEnding };

export interface PiRequest {
  session: string;
  cwd: string;
  /** pi could take a prompt now. */
  ready: boolean;
  action: PiAction;
}

export interface PiReply {
  /** The session's goal, while it is open. */
  goal?: string;
  footer?: string;
  /** For the person, or for the agent that reported. */
  text?: string;
  /** A prompt to send now. Its ledger row is written. */
  prompt?: { turn: number; text: string };
  /** When a prompt will be due. */
  wakeAt?: number;
}
