import { messageOf } from '../base/errors.ts';
import { runShell, type ShellResult } from '../base/shell.ts';
import { oneLine, plural } from '../base/text.ts';
import { auditTool } from '../beads/doctor.ts';
import type { Role, Tool } from '../config/config.ts';
import { readEnvironmentFile, readNamedFile } from '../config/user-file.ts';
import { Context } from '../context.ts';
import { identityOf } from '../desk/identity.ts';
import { findProgram } from '../desk/programs.ts';
import { git } from '../git/git.ts';
import { readTarget } from '../git/target.ts';
import { install } from '../install/install.ts';
import { extensionFindings } from '../pi/copies.ts';
import { sessionEnvironment } from '../session/environment.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

const versionTimeoutMs = 20_000;

export function checkConfig(context: Context): Finding[] {
  const config = context.fileConfig();
  identityOf(config);
  const counts = `${context.paths.config} has ${plural(config.roles.size, 'role')} and ${plural(config.tools.size, 'tool')}`;
  if (config.services.size > 0 || (config.roles.size > 0 && config.tools.size > 0)) return [ok(counts)];
  return [warning(`${counts}, so no note can be worked on.`, 'Run "lull init" in a repository.')];
}

/** The program of a shell line, as a shell word, if it can be told without running anything. */
function programOf(line: string): string | undefined {
  return /^(?:exec\s+|\w+=[^\s"'`(]*\s+)*((?:[\w./~@+$-]|"[^"`(\\]*"|'[^']*')+)(?=\s|$)/.exec(line)?.[1];
}

/** `base` is what a turn gets after a start from a menu or from systemctl, with no shell profile behind it. */
async function checkRole(context: Context, role: Role, base: Record<string, string>): Promise<Finding> {
  const title = `[role.${role.name}]`;
  const env = { ...base, ...readEnvironmentFile(role.environmentFile) };
  if (role.instructions) readNamedFile(role.instructions, 'instructions');
  const line = role.command ?? role.adapter;
  const program = programOf(line);
  const run = (text: string): Promise<ShellResult> =>
    runShell(text, { cwd: context.paths.home, env, timeoutMs: versionTimeoutMs });
  if (!program || /^["']?[\w.-]+\//.test(program)) return ok(`${title} runs a command that only a turn can try`);

  const found = await run(`p=$(command -v ${program}) && case $p in /*) [ -x "$p" ] ;; esac && printf %s "$p"`);
  if (found.exitCode !== 0) {
    const detail = `${title}: a unit cannot find the executable ${program}.`;
    return findProgram(program, context.env.PATH)
      ? problem(detail, 'Run "lull install" from this shell, which records its PATH.', () => install(context))
      : problem(detail, 'Install it and run "lull install", or give its full path as command in lull.ini.');
  }
  // A user's own command might take any run for a turn.
  if (role.adapter === 'command') return ok(`${title} ${found.stdout}`);
  const { exitCode, timedOut, stdout, stderr } = await run(`${line} --version`);
  if (exitCode === 0) return ok(`${title} ${found.stdout} ${oneLine(stdout || stderr, 60)}`);
  const why = timedOut ? 'it did not answer --version' : oneLine(stderr || stdout || `exit code ${exitCode}`, 200);
  const remedy = 'Reinstall it, or put the variables that it needs into the environment_file of the role.';
  return problem(`${title}: ${found.stdout} does not run in a unit's environment: ${why}`, remedy);
}

export async function checkAgents(context: Context): Promise<Finding[]> {
  const { PATH } = await context.manager.environment().catch(() => ({ PATH: undefined }));
  const base = sessionEnvironment(new Context({ ...context.env, PATH }));
  return Promise.all(
    [...context.fileConfig().roles.values()].map((role) =>
      checkRole(context, role, base).catch((error: unknown) =>
        problem(messageOf(error), `Correct that file, or [role.${role.name}] in lull.ini.`),
      ),
    ),
  );
}

async function checkTool(tool: Tool): Promise<Finding> {
  try {
    // A remote is left alone: it may be slow, or ask for a key.
    await (tool.remote ? git(tool.path, ['rev-parse', '--git-dir']) : readTarget(tool));
    return ok(`[tool.${tool.name}] ${tool.path}`);
  } catch (error) {
    return problem(messageOf(error), `Correct path or branch under [tool.${tool.name}] in lull.ini.`);
  }
}

export function checkTools(context: Context): Promise<Finding[]> {
  return Promise.all([...context.fileConfig().tools.values()].map(checkTool));
}

export async function checkExtension(context: Context): Promise<Finding[]> {
  return (await extensionFindings(context)).map((each) => problem(`${each.path} ${each.problem}.`, each.remedy));
}

export async function checkBeads(context: Context): Promise<Finding[]> {
  const tools = [...context.fileConfig().tools.values()].filter(({ tracker }) => tracker === 'beads');
  return Promise.all(
    tools.map(async (tool) => {
      const findings = new Set((await auditTool(context, tool)).flatMap((clone) => clone.findings));
      if (findings.size === 0) return ok(`[tool.${tool.name}] and its server have one identity`);
      const remedy = `Run "lull beads doctor ${tool.name}", which gives the remedy for each.`;
      return problem(`[tool.${tool.name}]: ${[...findings].join(', ')}.`, remedy);
    }),
  );
}
