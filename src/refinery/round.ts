// One round of the merge queue: merge a batch, gate it, land what passes, and find the branch that does not.
import { formatDuration } from '../base/time.ts';
import { bindWorkspace, metadataObjection } from '../beads/refinery.ts';
import type { Tool } from '../config/config.ts';
import { changedPaths, commitOf, commitsBeyond, copyCommits, sideBySide } from '../git/git.ts';
import { land, type Refusal } from '../git/land.ts';
import type { Target } from '../git/target.ts';
import type { ServiceTools } from '../service/service.ts';
import { bisect } from './bisect.ts';
import { prepareClone, refineryClone } from './clone.ts';
import { type Gate, hasJustPassed, hasPassed, recordGate, runGate } from './gate.ts';
import { buildChain, type Link } from './merge.ts';
import type { Candidate } from './queue.ts';
import { closeEmpty, landedAs, markMerged, markSuperseded, park, recordLanding, sendBack } from './verdict.ts';

function describe({ command, outcome, exit_code, duration_ms }: Gate): string {
  if (outcome === 'timeout') return `"${command}" was ended after ${formatDuration(duration_ms)} (gate_timeout)`;
  return `"${command}" ${exit_code === null ? 'was killed' : `exited with ${exit_code}`}`;
}

export class Round {
  readonly #tools: ServiceTools;
  readonly #tool: Tool;
  readonly #clone: string;
  /** It follows this round's own landings. */
  #target: Target;

  constructor(tools: ServiceTools, tool: Tool, target: Target) {
    this.#tools = tools;
    this.#tool = tool;
    this.#clone = refineryClone(tools.context.paths, tool);
    this.#target = target;
  }

  /** Runs that get no verdict are for the next round. */
  async play(batch: Candidate[]): Promise<void> {
    const links = await this.#merge(batch);
    let landed = 0;
    const tryFirst = async (size: number): Promise<Gate | 'landed' | 'halt'> => {
      const part = links.slice(landed, size);
      const result = (await this.#gate(part)) ?? (await this.#land(part));
      if (result === 'landed') landed = size;
      return result;
    };
    const suspect = links.findIndex(({ run }) => run.bounces > 0);
    const culprit = await bisect(links.length, tryFirst, suspect);
    const run = culprit && links[culprit.index]?.run;
    if (!run) return;
    // With nothing landed, the target has not been seen to pass today: the machine may be at fault, or the target.
    const isKnownGood = landed > 0 || (run.bounces > 0 && (await this.#targetJustPassed()));
    const broken = !isKnownGood && (await this.#gateTarget(links.map((link) => link.run)));
    if (broken) return this.#seekRepair(links, broken);
    const { branch, tip } = this.#target;
    const reason = `Merged with ${branch} (${tip}), the branch fails the gate: ${describe(culprit.failure)}.`;
    await sendBack(this.#tools, run, reason, culprit.failure.output);
  }

  /** Settles a run that needs no merge or may have none, and returns whether it is left to merge. */
  async #admit(run: Candidate, isNew: boolean, objection: string | undefined): Promise<boolean> {
    const [tools, tool, { tip }] = [this.#tools, this.#tool, this.#target];
    const commit = await landedAs(tools.catalog, tool, run.note, tip);
    if (!isNew && !(await commitOf(tool.path, run.head)))
      await sendBack(tools, run, `Its commit ${run.head} is not in ${tool.path}.`);
    else if (!isNew && (commit || run.landing))
      await markMerged(tools, tool, [{ run, commit: commit ?? run.head }], tip);
    else if (!isNew) await closeEmpty(tools, tool, run, this.#target);
    else if (commit) await markSuperseded(tools, { run, commit });
    else if (objection) await sendBack(tools, run, objection);
    else return true;
    return false;
  }

  async #merge(batch: Candidate[]): Promise<Link[]> {
    const [{ path }, { branch, tip }] = [this.#tool, this.#target];
    const fresh = await commitsBeyond(
      path,
      tip,
      batch.map(({ head }) => head),
    );
    const objections = await sideBySide(batch, async ({ head }) =>
      fresh.has(head) ? metadataObjection(path, tip, head) : undefined,
    );
    const runs: Candidate[] = [];
    for (const [index, run] of batch.entries())
      if (await this.#admit(run, fresh.has(run.head), objections[index])) runs.push(run);
    if (runs.length === 0) return [];
    const heads = runs.map(({ head }) => head);
    await prepareClone(this.#tools.context.paths, this.#tool, this.#target, heads);
    await bindWorkspace(this.#tools.context, this.#tool, this.#clone);
    const { links, conflicts } = await buildChain(this.#tool, this.#clone, this.#target, runs);
    for (const { run, evidence } of conflicts) {
      const reason = `The branch conflicts with ${branch}: run "git merge ${tip}" and resolve the conflicts.`;
      await sendBack(this.#tools, run, reason, evidence);
    }
    return links;
  }

  /** Returns the failure, if the last of these commits has one. */
  async #gate(links: Link[]): Promise<Gate | undefined> {
    const { gate: command } = this.#tool;
    const commit = links.at(-1)?.commit;
    const notes = links.map(({ run }) => run.note);
    if (!command || !commit) return undefined;
    if (await this.#tools.catalog.read((tx) => hasPassed(tx, command, commit, notes))) return undefined;
    const gate = await runGate(this.#tools, this.#tool, command, { commit, notes });
    await recordGate(this.#tools, this.#tool, gate, notes);
    return gate.outcome === 'passed' ? undefined : gate;
  }

  #targetJustPassed(): Promise<boolean> {
    const { catalog } = this.#tools;
    return catalog.read((tx) => hasJustPassed(tx, catalog.desk, this.#tool.gate ?? '', this.#target.tip));
  }

  /** Returns the target's own failure, if it has one. Only that is evidence about `runs`. */
  async #gateTarget(runs: Candidate[]): Promise<Gate | undefined> {
    const gate = await runGate(this.#tools, this.#tool, this.#tool.gate ?? '', { commit: this.#target.tip, notes: [] });
    const passed = gate.outcome === 'passed';
    await recordGate(this.#tools, this.#tool, gate, passed ? [] : runs.map(({ note }) => note));
    return passed ? undefined : gate;
  }

  /** No agent is to blame for a target that fails by itself, but one of the branches may be what mends it. */
  async #seekRepair([first, ...others]: Link[], broken: Gate): Promise<void> {
    const need = `waits for ${this.#target.branch}, which fails the gate by itself (${describe(broken)}): mend that`;
    if (first) await park(this.#tools, [first.run], need);
    for (const { run } of others) {
      const alone = await this.#merge([run]);
      if (alone.length === 0) continue;
      if (!(await this.#gate(alone))) return void (await this.#land(alone));
      await park(this.#tools, [run], need);
    }
  }

  async #land(links: Link[]): Promise<'landed' | 'halt'> {
    const commit = links.at(-1)?.commit;
    if (!commit) return 'halt';
    await copyCommits(this.#clone, this.#tool.path, [commit]);
    if (!(await recordLanding(this.#tools, links))) return 'halt';
    const landing = await land(this.#tool, this.#target, commit);
    if (typeof landing === 'object') await this.#parkRefused(links, landing);
    if (landing !== 'landed') return 'halt';
    this.#target = { ...this.#target, tip: commit };
    await markMerged(this.#tools, this.#tool, links, commit);
    return landing;
  }

  /** A file that is in the way holds up only the branches that change it. */
  async #parkRefused(links: Link[], { why, paths }: Refusal): Promise<void> {
    const isInTheWay = (path: string): boolean =>
      paths.some((other) => `${path}/`.startsWith(`${other}/`) || other.startsWith(`${path}/`));
    const touching: Candidate[] = [];
    for (const { run, parent, commit } of links)
      if ((await changedPaths(this.#clone, parent, commit)).some(isInTheWay)) touching.push(run);
    await park(this.#tools, touching.length > 0 ? touching : links.map(({ run }) => run), why);
  }
}
