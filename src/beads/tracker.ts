// One tool's issues, on a server whose identity has been checked. Reads are SQL, and writes are bd's.
import * as z from 'zod/mini';
import { failed } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { type BdOptions, runBd } from './bd.ts';
import { bindTool, verifiedIdentity } from './identity.ts';
import { isPlain, plainReadiness } from './readiness.ts';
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
  plain: number;
}

const readyIssues = z.array(z.object({ id: z.string() }));

type IssueText = Record<'id' | 'title' | 'description' | 'design' | 'acceptance_criteria' | 'notes', string>;

export interface NoteText {
  title: string;
  body: string;
}

function noteText(issue: IssueText): NoteText {
  const parts = { Design: issue.design, 'Acceptance criteria': issue.acceptance_criteria, Notes: issue.notes };
  const sections = Object.entries(parts).map(([heading, text]) => text && `${heading}:\n${text}`);
  const body = [issue.description, ...sections].filter(Boolean).join('\n\n');
  return { title: issue.title.replaceAll('\0', ''), body: body.replaceAll('\0', '') };
}

const isLabelled = `id in (select issue_id from labels where label = '${queueLabel}')`;
const selectIssues = `select id, status, issue_type as type, priority, coalesce(assignee, '') as assignee,
  coalesce(external_ref, '') as reference, ${isLabelled} as labelled, (${isPlain}) as plain from issues`;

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
  issues(ids: readonly string[]): Promise<Issue[]> {
    return this.server.among<Issue>(`${selectIssues} where id in (?)`, ids);
  }

  /** What each of these issues asks for, as the text of a note. */
  async texts(ids: readonly string[]): Promise<Map<string, NoteText>> {
    const query = 'select id, title, description, design, acceptance_criteria, notes from issues where id in (?)';
    return new Map((await this.server.among<IssueText>(query, ids)).map((issue) => [issue.id, noteText(issue)]));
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

  async #askReady(issues: readonly Issue[]): Promise<Set<string>> {
    if (issues.length === 0) return new Set();
    const filter = issues.every(({ labelled }) => Number(labelled)) ? [`--label=${queueLabel}`] : [];
    const answer = await this.bd(['ready', '--json', '--limit=0', ...filter]);
    try {
      return new Set(readyIssues.parse(JSON.parse(answer)).map(({ id }) => id));
    } catch {
      throw failed(`bd ready gave no list of issues, but "${oneLine(answer)}". lull needs bd 0.62.`);
    }
  }

  /** The issues that are being worked on. An agent may close its own, out of habit, before its work has landed. */
  async #unmerged(): Promise<string[]> {
    const catalog = await this.context.catalog();
    const notes = await catalog.read((tx) =>
      tx
        .selectFrom('notes')
        .select('bead')
        .where('tool', '=', this.tool.name)
        .where('state', 'in', ['running', 'gating'])
        .execute(),
    );
    return notes.flatMap(({ bead }) => bead ?? []);
  }

  /** The ids of those of these issues that may be worked on now. */
  async ready(issues: readonly Issue[]): Promise<Set<string>> {
    const wanted = issues.filter((issue) => !this.obstacle(issue));
    const known = await plainReadiness(this.server, wanted, wanted.length > 0 ? await this.#unmerged() : []);
    const listed = await this.#askReady(wanted.filter(({ id }) => !known.has(id)));
    return new Set(wanted.map(({ id }) => id).filter((id) => known.get(id) ?? listed.has(id)));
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
export async function withTracker<T>(context: Context, tool: Tool, work: (tracker: Tracker) => Promise<T>): Promise<T> {
  return withServer(readSettings(context, tool), async (server) => {
    const facts = await server.facts();
    const id = await verifiedIdentity(context, tool, server, facts);
    return work(new Tracker(context, tool, server, { ...facts, id }));
  });
}
