import type { Conversation } from '../agents/adapter.ts';
import { adapters } from '../agents/index.ts';
import { failed } from '../base/errors.ts';
import type { Config } from '../config/config.ts';
import { readEnvironmentFile, readNamedFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { type Author, authorIn } from '../git/author.ts';
import { gitFolders } from '../git/folders.ts';
import { jobEnvironment } from '../jobs/jobs.ts';
import type { JobSpec } from '../jobs/spec.ts';
import type { ClaimedTurn } from './claim.ts';
import { composePrompt } from './prompt.ts';

/** How `goals.conversation` is stored. It is void in any other factory session. */
export interface StoredConversation {
  session: string | null;
  conversation: Conversation;
}

const secretName = /PASSWORD|SECRET|_KEY$|_TOKEN$/i;

/** Short values, such as `1`, are settings, and hiding them would only garble the log. */
function isSecret([name, value]: [string, string]): boolean {
  return value.length >= (secretName.test(name) ? 4 : 8);
}

const authors = new Map<string, Author>();

/** Where git has no name and email, no commit would succeed, and each try would cost a prompt. */
async function missingAuthor(repository: string): Promise<Author['variables'] | undefined> {
  const author = authors.get(repository) ?? (await authorIn(repository));
  authors.set(repository, author);
  return author.isConfigured ? undefined : author.variables;
}

/** Throws if a file that the role or its tool names cannot be read. */
export async function turnSpec(context: Context, config: Config, { turn, goal, mail }: ClaimedTurn): Promise<JobSpec> {
  const role = config.roles.get(goal.role);
  if (!role) throw failed(`lull.ini has no [role.${goal.role}].`);
  const tool = config.tools.get(turn.tool ?? '');
  const stored = goal.conversation ? (JSON.parse(goal.conversation) as StoredConversation) : undefined;
  const conversation = stored?.session === turn.session ? stored.conversation : null;
  const credentials = readEnvironmentFile(role.environmentFile);
  const instructions = role.instructions && readNamedFile(role.instructions, 'instructions');
  const beads =
    tool?.tracker === 'beads'
      ? (await import('../beads/turn.ts')).turnVariables(context, tool, goal.worktree)
      : undefined;
  const { own, shared } = gitFolders(goal.worktree, goal.note !== null);
  const { argv, env } = adapters[role.adapter].launch({
    role,
    worktree: goal.worktree,
    conversation,
    writable: [...new Set([own, shared]), context.paths.catalog],
    network: [config.catalog.url, tool?.setup, beads].some(Boolean),
    commands: [tool?.setup, tool?.gate].filter((line) => line !== undefined),
  });
  const base = jobEnvironment(context);
  return {
    argv,
    cwd: goal.worktree,
    env: {
      ...base,
      ...env,
      ...(await missingAuthor(tool?.path ?? goal.worktree)),
      ...beads,
      ...credentials,
      PATH: credentials.PATH ? `${context.paths.bin}:${credentials.PATH}` : (base.PATH ?? ''),
      LULL_DESK: config.desk.name,
      LULL_SEAT: turn.seat,
      LULL_ACTOR: turn.seat,
      BEADS_ACTOR: turn.seat,
      LULL_NOTE: turn.note ?? '',
      LULL_GOAL: goal.id,
      LULL_FENCE: String(turn.id),
    },
    stdin: composePrompt({ goal, reason: turn.reason, maxWaitMs: role.maxWaitMs, tool, instructions, mail }),
    timeoutMs: role.turnTimeoutMs,
    secrets: [...Object.entries(credentials), ...Object.entries(beads ?? {}).filter(([name]) => secretName.test(name))]
      .filter(isSecret)
      .map(([, value]) => value),
    agent: { adapter: role.adapter, conversation, tokenLimit: role.turnTokens },
  };
}
