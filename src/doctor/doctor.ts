import { messageOf } from '../base/errors.ts';
import { withoutPasswords } from '../base/text.ts';
import type { Context } from '../context.ts';
import { type Finding, type Level, problem } from './finding.ts';
import { checkFiles, checkIdentity, checkNode, checkUnits } from './installation.ts';
import { checkBus, checkCatalog, checkLinger, checkSystemd } from './system.ts';
import { checkAgents, checkBeads, checkConfig, checkExtension, checkTools } from './work.ts';

export interface Diagnosis {
  check: string;
  /** `skipped`: it needs something that another check found broken. */
  level: Level | 'fixed' | 'skipped';
  detail: string;
  remedy: string | null;
}

interface Check {
  run(context: Context): Finding[] | Promise<Finding[]>;
  needs?: string[];
  /** For when it throws. */
  remedy?: string;
}

const checks: Record<string, Check> = {
  bus: { run: checkBus, remedy: 'With no login of your own, as after su: "sudo loginctl enable-linger $USER".' },
  systemd: { run: checkSystemd, needs: ['bus'] },
  linger: { run: checkLinger },
  config: { run: checkConfig, remedy: 'Correct lull.ini. "lull stop --force" works meanwhile.' },
  node: { run: checkNode },
  files: { run: checkFiles, needs: ['config'] },
  units: { run: checkUnits, needs: ['bus'] },
  identity: { run: checkIdentity, needs: ['bus', 'config'] },
  agents: { run: checkAgents, needs: ['config'] },
  pi: { run: checkExtension, needs: ['config'] },
  tools: { run: checkTools, needs: ['config'] },
  beads: { run: checkBeads, needs: ['config'] },
  catalog: {
    run: checkCatalog,
    needs: ['config'],
    remedy:
      'For PostgreSQL, start the server or correct url under [catalog]. ' +
      'For SQLite, check the disk, and restore a damaged file; after a change of Node, install lull again.',
  },
};

const catalogPatienceMs = 3000;

async function runCheck(context: Context, { run, remedy }: Check): Promise<Finding[]> {
  try {
    return await run(context);
  } catch (error) {
    return [problem(messageOf(error), remedy ?? 'Correct what it names, and run "lull doctor" again.')];
  }
}

/** A finding counts as fixed only once the check, run again, no longer makes it. */
async function runAndFix(context: Context, check: Check): Promise<Omit<Diagnosis, 'check'>[]> {
  const before = await runCheck(context, check);
  const fixable = before.filter(({ fix }) => fix);
  if (fixable.length === 0) return before;
  const failures: Finding[] = [];
  for (const { fix } of fixable)
    await fix?.().catch((error: unknown) =>
      failures.push(problem(`The fix failed: ${messageOf(error)}`, 'Correct that, and run "lull doctor --fix" again.')),
    );
  const after = await runCheck(context, check);
  const fixed = fixable.filter(({ detail }) => !after.some((each) => each.detail === detail));
  return [...fixed.map(({ detail }) => ({ level: 'fixed' as const, detail, remedy: null })), ...failures, ...after];
}

/** Runs every check that can run, whatever is broken. */
export async function doctor(context: Context, { fix = false } = {}): Promise<Diagnosis[]> {
  context.patienceMs = catalogPatienceMs;
  const found: Diagnosis[] = [];
  for (const [name, check] of Object.entries(checks)) {
    const lacking = check.needs?.find((need) => found.some((each) => each.check === need && each.level === 'problem'));
    const findings = lacking
      ? [{ level: 'skipped' as const, detail: `needs the ${lacking}`, remedy: null }]
      : await (fix ? runAndFix : runCheck)(context, check);
    for (const { level, detail, remedy } of findings)
      found.push({ check: name, level, detail: withoutPasswords(detail), remedy });
  }
  return found;
}
