// One tool's issues, on a server whose identity has been checked. Reads are SQL; readiness and writes are bd's.
import * as z from 'zod/mini';
import { failed } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { type BdOptions, runBd } from './bd.ts';
import { bindTool, verifiedIdentity } from './identity.ts';
import { type Server, type ServerFacts, withServer } from './server.ts';
import { newMetadata, readSettings, toolFolder } from './settings.ts';
import { writeMetadata } from './workspace.ts';

export const queueLabel = 'lull';

export interface Issue {
  id: string;
  status: string;
  type: string;
  priority: number;
  assignee: string;
  /** `lull:TOOL:NOTE` for an issue that a lull filed. */
  reference: string;
  labelled: number;
}

const text = z.optional(z.string());
const readyIssues = z.array(
  z.object({
    id: z.string(),
    title: z.string(),
    description: text,
    design: text,
    acceptance_criteria: text,
    notes: text,
  }),
);
export type ReadyIssue = z.infer<typeof readyIssues>[number];

const isLabelled = `id in (select issue_id from labels where label = '${queueLabel}')`;
const selectIssues = `select id, status, issue_type as type, priority, coalesce(assignee, '') as assignee,
  coalesce(external_ref, '') as reference, ${isLabelled} as labelled from issues`;

export class Tracker {
  readonly context: Context;
  readonly tool: Tool;
  readonly server: Server;
  readonly facts: ServerFacts & { id: string };

  constructor(context: Context, tool: Tool, server: Server, facts: ServerFacts & { id: string }) {
    this.context = context;
    this.tool = tool;
    this.server = server;
    this.facts = facts;
  }

  async bd(args: readonly string[], options?: BdOptions): Promise<string> {
    const folder = toolFolder(this.context, this.tool);
    await writeMetadata(folder, newMetadata(this.server.settings.address, this.facts.id));
    return runBd(this.context, this.server.settings, folder, args, options);
  }

  /** By exact id, which `bd show` does not offer. */
  async issues(ids: readonly string[]): Promise<Issue[]> {
    return ids.length === 0 ? [] : this.server.query<Issue>(`${selectIssues} where id in (?)`, [ids]);
  }

  /** The open issues that were handed to a lull, oldest first. */
  handedOver(): Promise<Issue[]> {
    const where = `status = 'open' and (${isLabelled} or external_ref like 'lull:%')`;
    return this.server.query<Issue>(`${selectIssues} where ${where} order by created_at, id`);
  }

  /** Why this is not the tool's to take, as far as the issue alone shows. */
  obstacle({ status, type, assignee, reference, labelled }: Issue): string | undefined {
    const filedFor = /^lull:([^:]+):/.exec(reference)?.[1];
    if (assignee) return `is assigned to ${oneLine(assignee)}`;
    if (status !== 'open') return `is ${oneLine(status)}`;
    if (type === 'epic') return 'is an epic';
    if (filedFor !== undefined) return filedFor === this.tool.name ? undefined : 'was filed for another tool';
    return Number(labelled) ? undefined : `has lost the label ${queueLabel}`;
  }

  /** Those of these issues that may be worked on now. */
  async ready(issues: readonly Issue[]): Promise<Map<string, ReadyIssue>> {
    const wanted = issues.filter((issue) => !this.obstacle(issue));
    if (wanted.length === 0) return new Map();
    const filter = wanted.every(({ labelled }) => Number(labelled)) ? [`--label=${queueLabel}`] : [];
    const answer = await this.bd(['ready', '--json', '--limit=0', ...filter]);
    const ids = new Set(wanted.map(({ id }) => id));
    try {
      const listed = readyIssues.parse(JSON.parse(answer));
      return new Map(listed.filter(({ id }) => ids.has(id)).map((issue) => [issue.id, issue]));
    } catch {
      throw failed(`bd ready gave no list of issues, but "${oneLine(answer)}". lull needs bd 0.62.`);
    }
  }

  /** Records the server at the first contact, and then whenever it changes. */
  async remember(): Promise<void> {
    const { settings } = this.server;
    const { binding, address } = settings;
    const isCurrent = binding?.id === this.facts.id && binding.address.port === address.port;
    if (!isCurrent || (binding.issues === 0 && this.facts.issues > 0))
      await bindTool(this.context, this.tool, settings, this.facts);
  }
}

/** Throws if the server cannot be reached, or is not provably the tool's. */
export function withTracker<T>(context: Context, tool: Tool, work: (tracker: Tracker) => Promise<T>): Promise<T> {
  return Promise.resolve().then(() =>
    withServer(readSettings(context, tool), async (server) => {
      const facts = await server.facts();
      const id = await verifiedIdentity(context, tool, server, facts);
      return work(new Tracker(context, tool, server, { ...facts, id }));
    }),
  );
}
