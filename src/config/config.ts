export const serviceNames = ['esps', 'broker', 'dispatcher', 'refinery', 'seat-keeper'] as const;
export type ServiceName = (typeof serviceNames)[number];

export const adapterNames = ['claude', 'codex', 'pi', 'command'] as const;
export type AdapterName = (typeof adapterNames)[number];

export const goalDefaults = { goalTurns: 30, maxWaitMs: 3_600_000 } as const;

export interface Role {
  name: string;
  adapter: AdapterName;
  /** The agent's shell line. For the other adapters: the shell words that run their CLI, if not its usual name. */
  command: string | undefined;
  seats: number;
  environmentFile: string | undefined;
  model: string | undefined;
  /** Further arguments for the CLI, as shell words. */
  args: string | undefined;
  /** Further commands that the agent may run. */
  allow: string[];
  /** A file whose text goes into each prompt. */
  instructions: string | undefined;
  turnTimeoutMs: number;
  turnTokens: number;
  goalTurns: number;
  maxWaitMs: number;
}

export interface Tool {
  name: string;
  path: string;
  /** Undefined: `main` or `master`, whichever the repository has. */
  branch: string | undefined;
  setup: string | undefined;
  /** Undefined after `gate = none`. */
  gate: string | undefined;
  /** Undefined when lull.ini has no role at all. */
  role: string | undefined;
  tracker: 'local' | 'beads';
  gateTimeoutMs: number;
  remote: string | undefined;
  /** Variables for the Beads server's client, such as its password. */
  beadsEnvironmentFile: string | undefined;
}

export type Probe = { name: string; timeoutMs: number } & (
  | { kind: 'command'; command: string }
  | { kind: 'sql'; url: string; query: string }
);

export interface Config {
  idle: { graceMs: number; pollMs: number };
  stop: { timeoutMs: number; purge: string | undefined };
  budget: { prompts: number; tokens: number; cost: number };
  mail: { retentionMs: number; limit: number };
  catalog: { url: string | undefined; leaseMs: number };
  desk: { name: string; actor: string; env: Record<string, string> };
  roles: Map<string, Role>;
  tools: Map<string, Tool>;
  /** The replaced services. */
  services: Map<ServiceName, { command: string }>;
  probes: Probe[];
}

export function seatsOf(config: Config): { name: string; role: string }[] {
  return [...config.roles.values()].flatMap((role) =>
    Array.from({ length: role.seats }, (_, index) => ({ name: `${role.name}-${index + 1}`, role: role.name })),
  );
}
