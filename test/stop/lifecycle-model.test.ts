// lull's real transactions and decisions on a real catalog, in every order. Units and both clocks are simulated.
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { dir } from 'tmp-promise';
import { afterEach, expect, test, vi } from 'vitest';
import { writeText } from '../../src/base/files.ts';
import { now } from '../../src/base/time.ts';
import { Context } from '../../src/context.ts';
import { claimNote } from '../../src/dispatcher/claim.ts';
import { beginWork } from '../../src/dispatcher/stage.ts';
import { claimTurn } from '../../src/esps/claim.ts';
import { recordEnding } from '../../src/esps/settle.ts';
import { storeReport } from '../../src/goals/report.ts';
import { deleteHold, insertHold } from '../../src/holds/hold.ts';
import { decide } from '../../src/idle/decide.ts';
import { takeSnapshot } from '../../src/idle/snapshot.ts';
import { dueStop, recordSighting } from '../../src/idle/step.ts';
import { sendMail } from '../../src/mail/mail.ts';
import { fileNote } from '../../src/notes/file.ts';
import { endRun } from '../../src/notes/state.ts';
import { closeInCatalog } from '../../src/session/close.ts';
import { insertSession } from '../../src/session/open.ts';
import { recordStop } from '../../src/session/record-stop.ts';
import { factoryUnits, jobUnit } from '../../src/systemd/names.ts';

const graceMs = 1000;
const configText = `[idle]\ngrace = ${graceMs}ms\n[role.builder]\ncommand = true\nseats = 2\n[tool.als]\npath = /\ngate = true`;

/** What is true, kept apart from what lull believes. */
class World {
  session;
  /** The reason of the stop that has been recorded. */
  stopping;
  request;
  probe = 'clear';
  unstarted = 0;
  staging = [];
  turns = [];
  gating = [];
  holds = [];
  filed = 0;
  mail = 0;
  reasons = [];
  lastActiveMs = 0;

  constructor(context, catalog) {
    Object.assign(this, { context, catalog, config: context.config() });
  }

  get isBusy() {
    return this.unstarted + this.staging.length + this.turns.length + this.gating.length + this.holds.length > 0;
  }

  get outside() {
    const names = [...factoryUnits, ...this.turns.map(({ id }) => jobUnit('turn', id))];
    const units = new Map(names.map((name) => [name, { name, active: 'active', sub: 'running', job: '' }]));
    return { phase: 'on', units, polled: [{ source: 'probe:p', verdict: this.probe, id: 'p', detail: '' }] };
  }

  async record(request) {
    const objection = await recordStop(this.context, this.config, this.catalog, this.outside, request);
    if (this.stopping || request.session !== this.session) return;
    const isClear = !this.isBusy && this.probe === 'clear';
    if (request.mode === 'plain') expect(objection === undefined, 'a plain stop goes by the evidence').toBe(isClear);
    if (objection) return;
    expect(isClear, 'no stop over work or unknown evidence').toBe(true);
    if (request.mode === 'if-idle') expect(now().monotonicMs - this.lastActiveMs).toBeGreaterThanOrEqual(graceMs);
    this.stopping = request.reason;
  }

  async endTurn(outcome) {
    const turn = this.turns.shift();
    await this.catalog.write((tx) =>
      recordEnding(tx, this.config, turn.id, { outcome }, { fingerprint: 'same', head: 'head' }),
    );
  }

  /** Any part of a close may be repeated after a crash, so it is run twice. */
  async close(reason) {
    if (!this.session) return;
    this.unstarted += this.turns.length;
    while (this.turns.length > 0) await this.endTurn('interrupted');
    const close = () =>
      closeInCatalog(this.context, this.config, this.catalog, { session: this.session, at: Date.now(), reason });
    expect(await close()).toMatchObject({ reason: this.stopping ?? reason, mailPurged: this.mail });
    expect(await close()).toBeUndefined();
    this.reasons.push(this.stopping ?? reason);
    Object.assign(this, { session: undefined, stopping: undefined, holds: [], mail: 0 });
  }
}

const isOpen = (world) => Boolean(world.session && !world.stopping);

function endTurnWith(kind) {
  return async (world) => {
    const [turn] = world.turns;
    if (!turn) return;
    const { catalog, config } = world;
    const from = { seat: turn.seat, fence: String(turn.id) };
    const goal = await catalog.write((tx) => storeReport(tx, catalog.desk, config, from, { kind }));
    await world.endTurn('completed');
    if (kind === 'done') world.gating.push({ id: goal.run, note: goal.note, desk: catalog.desk });
  };
}

const actions = {
  async start(world) {
    if (world.session) return;
    world.session = randomUUID();
    await world.catalog.write((tx) => insertSession(tx, world.catalog.desk, world.config, world.session, Date.now()));
    world.lastActiveMs = now().monotonicMs;
  },
  async file(world) {
    await fileNote(world.context, { tool: 'als', kind: 'bug-report', title: 'A fault' });
    world.filed++;
    world.unstarted++;
  },
  async claim(world) {
    const run = await claimNote(world.catalog, world.context.paths, world.config);
    if (!run) return;
    expect(isOpen(world), 'no claim after the stop').toBe(true);
    world.unstarted--;
    world.staging.push(run);
  },
  async stage(world) {
    const run = world.session && world.staging.shift();
    if (!run) return;
    await world.catalog.write((tx) =>
      beginWork(tx, run, 'builder', { worktree: '/', baseline: '[]', fingerprint: 'same' }),
    );
    world.unstarted++;
  },
  async prompt(world) {
    const claimed = await world.catalog.write((tx) =>
      claimTurn(tx, world.context.paths, world.catalog.desk, world.config),
    );
    if (!claimed) return;
    expect(isOpen(world), 'no prompt after the stop').toBe(true);
    expect(world.turns.map(({ goal }) => goal)).not.toContain(claimed.goal.id);
    world.unstarted--;
    world.turns.push(claimed.turn);
  },
  done: endTurnWith('done'),
  park: endTurnWith('wait'),
  async merge(world) {
    const run = world.session && world.gating.shift();
    if (run) await world.catalog.write((tx) => endRun(tx, run, 'merged', { state: 'merged' }));
  },
  async hold(world) {
    const id = await world.catalog
      .write((tx) => insertHold(tx, world.catalog.desk, 'a hold', null))
      .catch(() => undefined);
    expect(id === undefined, 'a hold is refused only by a stop').toBe(Boolean(world.stopping));
    if (id) world.holds.push(id);
  },
  async release(world) {
    for (const id of world.holds.splice(0)) await world.catalog.write((tx) => deleteHold(tx, world.catalog.desk, id));
  },
  async mail(world) {
    const sent = await sendMail(world.context, 'operator', 'Hello').catch(() => undefined);
    expect(sent !== undefined, 'mail needs an open session').toBe(isOpen(world));
    if (sent) world.mail++;
  },
  probeFails: (world) => Object.assign(world, { probe: 'unknown' }),
  probeClears: (world) => Object.assign(world, { probe: 'clear' }),
  /** The watch's look and its stop are two steps, so that anything can come between them. */
  async look(world) {
    if (!world.session) return;
    const snapshot = await takeSnapshot(world.context, world.config, world.outside);
    if (world.probe !== 'clear') world.sawProbe = true;
    const wrote = await recordSighting(world.catalog, snapshot, decide(snapshot, world.config, now()));
    if (world.sawProbe) Object.assign(world, { lastActiveMs: now().monotonicMs, sawProbe: world.probe !== 'clear' });
    if (!wrote) world.request = dueStop(snapshot, world.config);
  },
  idleStop: (world) => world.request && world.record(world.request),
  stop: (world) => world.session && world.record({ session: world.session, mode: 'plain', reason: 'manual' }),
  force: (world) => world.close('forced'),
  crash: (world) => world.close('crash'),
  halfAGrace: () => vi.advanceTimersByTime(graceMs / 2),
  suspend: () => vi.setSystemTime(Date.now() + 8 * 3_600_000),
  clockBack: () => vi.setSystemTime(Date.now() - 3_600_000),
};

/** Random single steps seldom reach a stop, so runs of steps that lead to one are mixed in. */
const phrases = [
  ['release', 'probeClears', 'look', 'halfAGrace', 'halfAGrace', 'look'],
  ['claim', 'stage', 'prompt'],
  ['done', 'merge'],
  ['idleStop'],
  ['start'],
];
const script = fc.array(
  fc.oneof(
    fc.constantFrom(...Object.keys(actions)).map((name) => [name]),
    fc.constantFrom(...phrases),
  ),
  { maxLength: 40, size: 'max' },
);

afterEach(() => vi.useRealTimers());

async function play(names, home) {
  const context = new Context({ HOME: home, LULL_SEAT: 'builder-1' });
  await writeText(context.paths.config, configText);
  const catalog = await context.catalog();
  const world = new World(context, catalog);
  try {
    for (const name of names) {
      const wasBusy = world.isBusy;
      await actions[name](world);
      if (wasBusy || world.isBusy) world.lastActiveMs = now().monotonicMs;
    }
    await world.close('forced');
    const audit = await catalog.read((tx) => tx.selectFrom('audit').selectAll().orderBy('id').execute());
    expect(audit.map(({ body }) => JSON.parse(body).reason ?? 'start')).toEqual(
      world.reasons.flatMap((reason) => ['start', reason]),
    );
    expect(await catalog.read((tx) => tx.selectFrom('notes').select('id').execute())).toHaveLength(world.filed);
    return world.reasons;
  } finally {
    await context.close();
  }
}

test('no interleaving of starts, stops, work, holds, crashes and time breaks an invariant', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'hrtime'] });
  const reasons = new Set();
  await fc.assert(
    fc.asyncProperty(script, async (phrasesOfScript) => {
      const home = await dir({ unsafeCleanup: true });
      for (const reason of await play(phrasesOfScript.flat(), home.path).finally(home.cleanup)) reasons.add(reason);
    }),
    { numRuns: 150 },
  );
  expect([...reasons].toSorted()).toEqual(['crash', 'forced', 'idle', 'manual']);
});
