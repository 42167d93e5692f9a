import type { Tool } from '../config/config.ts';
import type { Context } from '../context.ts';
import { bdVariables, readSettings } from './settings.ts';

/** What a turn's own bd needs: its worktree's workspace and the tool's server. */
export function turnVariables(context: Context, tool: Tool, worktree: string): Record<string, string> {
  return bdVariables(readSettings(context, tool), worktree);
}
