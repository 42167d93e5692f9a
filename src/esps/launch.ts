import { join, resolve } from 'node:path';
import type { Conversation } from '../agents/adapter.ts';
import { adapters } from '../agents/index.ts';
import { failed } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import type { Config } from '../config/config.ts';
import { readEnvironmentFile, readNamedFile } from '../config/user-file.ts';
import type { Context } from '../context.ts';
import { jobEnvironment } from '../jobs/jobs.ts';
import type { JobSpec } from '../jobs/spec.ts';
import type { ClaimedTurn } from './claim.ts';
import { composePrompt } from './prompt.ts';

/** How `goals.conversation` is stored. It is void in any other factory session. */
export interface StoredConversation {
  session: string | null;
  conversation: Conversation;
}

/** The folders that a commit in this worktree writes to. */
function gitFolders(worktree: string): string[] {
  const link = /^gitdir: (.*)/.exec(readText(join(worktree, '.git')) ?? '')?.[1];
  if (!link) return [join(worktree, '.git')];
  const own = resolve(worktree, link);
  return [own, resolve(own, readText(join(own, 'commondir'))?.trim() ?? '.')];
}

/** Short values such as `1` are settings, and hiding them would only garble the log. */
const shortestSecret = 8;

/** Throws if a file that the role names cannot be read. */
export function turnSpec(context: Context, config: Config, { turn, goal, mail }: ClaimedTurn): JobSpec {
  const role = config.roles.get(goal.role);
  if (!role) throw failed(`lull.ini has no [role.${goal.role}].`);
  const tool = config.tools.get(turn.tool ?? '');
  const stored = goal.conversation ? (JSON.parse(goal.conversation) as StoredConversation) : undefined;
  const conversation = stored?.session === turn.session ? stored.conversation : null;
  const credentials = readEnvironmentFile(role.environmentFile);
  const instructions = role.instructions && readNamedFile(role.instructions, 'instructions');
  const { argv, env } = adapters[role.adapter].launch({
    role,
    worktree: goal.worktree,
    conversation,
    writable: [...(goal.note ? gitFolders(goal.worktree) : [join(goal.worktree, '.git')]), context.paths.catalog],
    commands: [tool?.setup, tool?.gate].filter((line) => line !== undefined),
  });
  const base = jobEnvironment(context);
  return {
    argv,
    cwd: goal.worktree,
    env: {
      ...base,
      ...env,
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
    stdin: composePrompt({ goal, reason: turn.reason, role, tool, instructions, mail }),
    timeoutMs: role.turnTimeoutMs,
    secrets: Object.values(credentials).filter((value) => value.length >= shortestSecret),
    agent: { adapter: role.adapter, conversation, tokenLimit: role.turnTokens },
  };
}
