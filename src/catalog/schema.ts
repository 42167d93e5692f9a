// The catalog's tables. Times are epoch milliseconds, flags are 0 or 1, and JSON is text, alike on both engines.
import type { Generated, Kysely, Selectable } from 'kysely';
import type { Goal, PromptReason, TurnOutcome } from '../goals/machine.ts';
import type { BeadsTables } from './migrations/beads.ts';

export type Flag = 0 | 1;
export type NoteState = 'queued' | 'blocked' | 'running' | 'gating' | 'merged' | 'failed' | 'closed';
export type StopReason = 'idle' | 'manual' | 'forced' | 'budget' | 'crash';

/** A session in one of these has no receipt yet. */
export const unclosedStates = ['open', 'draining', 'stopping'] as const;
export type SessionState = (typeof unclosedStates)[number] | 'closed';

/** `staging` belongs to the dispatcher, `working` to the run's goal, `submitted` and `gating` to the refinery. */
export const openRunStates = ['staging', 'working', 'submitted', 'gating'] as const;
export type RunState = (typeof openRunStates)[number] | 'merged' | 'failed' | 'abandoned';

export interface Tables extends BeadsTables {
  schema_version: { version: number };
  /** On PostgreSQL, each write of a desk renews its lease by `lease_ms`, on the database's clock. */
  desks: { id: string; name: string; lease_until: number | null; lease_ms: number };
  sessions: {
    id: string;
    desk: string;
    state: SessionState;
    started_at: number;
    reason: StopReason | null;
    /** JSON: the evidence of the last look, recorded with the decision to stop. */
    evidence: string | null;
    /** When anything was last known to be active, on both clocks. */
    active_at: number;
    active_monotonic: number;
    /** The idle watch's last look found a source that was not clear. */
    seen_busy: Generated<Flag>;
    prompts: Generated<number>;
    tokens: Generated<number>;
    cost: Generated<number>;
    /** Ended turns that reported no tokens, and no cost. */
    unmetered: Generated<number>;
    unpriced: Generated<number>;
  };
  /** The last number of each series of ids. */
  counters: { name: string; last: number };
  notes: {
    id: string;
    /** Filing order, across all tools. */
    seq: number;
    /** Null for a plain note, which is kept but is not work. */
    tool: string | null;
    kind: 'feature-request' | 'bug-report' | 'note';
    title: string;
    body: string;
    topic: string | null;
    state: NoteState;
    /** 0 is the most urgent, 4 the least. */
    priority: number;
    bead: string | null;
    /** Why it failed or was closed, or what was left behind. */
    detail: string | null;
    merged_commit: string | null;
    created_at: number;
    updated_at: number;
  };
  note_dependencies: { note: string; after_note: string };
  /** One desk's attempt at one note. A note has at most one open run, and the run's id fences out earlier ones. */
  runs: {
    id: Generated<number>;
    note: string;
    tool: string;
    desk: string;
    seat: string;
    state: RunState;
    worktree: string;
    branch: string;
    /** JSON: the paths that the tool's setup left changed, which are not the agent's work. */
    baseline: string | null;
    /** The commit that was handed to the refinery. */
    head: string | null;
    /** The commit that carries `head` onto the target branch. It is recorded before the branch moves. */
    landing: string | null;
    /** What a person must do before the run can go on. */
    parked: string | null;
    /** How often the refinery has sent it back. */
    bounces: Generated<number>;
    updated_at: number;
  };
  seats: {
    desk: string;
    name: string;
    role: string;
    /** The goal that the seat holds, or held last. */
    goal: string | null;
    /** The id of the turn that may report for this seat. */
    fence: number | null;
  };
  goals: Goal & {
    id: string;
    desk: string;
    /** The seat that holds it, or held it last. */
    seat: string;
    role: string;
    note: string | null;
    run: number | null;
    text: string;
    worktree: string;
    /** A digest of the worktree after the last turn. */
    fingerprint: string | null;
    /** JSON: the agent CLI's conversation, which ends with the factory session. */
    conversation: string | null;
    created_at: number;
    updated_at: number;
  };
  goal_events: { id: Generated<number>; goal: string; at: number; kind: string; text: string };
  /** The prompt ledger: a row for each turn, written before the prompt is sent. */
  turns: {
    id: Generated<number>;
    /** Null for a turn of an interactive pi, which is no part of a factory session. */
    session: string | null;
    desk: string;
    seat: string;
    goal: string;
    note: string | null;
    tool: string | null;
    reason: PromptReason;
    state: 'starting' | 'running' | 'ended';
    reported: Generated<Flag>;
    outcome: TurnOutcome | null;
    detail: string | null;
    started_at: number;
    ended_at: number | null;
    /** Null is unknown, not zero. */
    tokens: number | null;
    cache_read_tokens: number | null;
    cost: number | null;
  };
  role_pauses: { desk: string; role: string; kind: 'rate-limit' | 'login'; until: number | null; detail: string };
  mail: {
    id: Generated<number>;
    desk: string;
    sender: string;
    from_agent: Flag;
    recipient: string;
    text: string;
    at: number;
    /** `sent`, then `delivered` to a goal, then `read` in a turn's prompt, or `unconfirmed` if that turn vanished. */
    state: 'sent' | 'delivered' | 'read' | 'unconfirmed';
    goal: string | null;
    turn: number | null;
  };
  holds: {
    id: Generated<number>;
    desk: string;
    reason: string;
    /** JSON: the processes that keep it alive. */
    owners: string;
    bus_name: string | null;
    at: number;
  };
  gates: {
    id: Generated<number>;
    tool: string;
    desk: string;
    commit_id: string;
    command: string;
    outcome: 'passed' | 'failed' | 'timeout';
    exit_code: number | null;
    output: string;
    started_at: number;
    duration_ms: number;
  };
  gate_notes: { gate: number; note: string };
  /** `body` is JSON. A session has at most one row of each kind. */
  audit: { id: Generated<number>; desk: string; session: string; kind: 'start' | 'stop'; at: number; body: string };
}

/** The catalog, or a transaction on it. */
export type Db = Kysely<Tables>;
export type Row<T extends keyof Tables> = Selectable<Tables[T]>;
