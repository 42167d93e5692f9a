import fc from 'fast-check';
import { expect, test } from 'vitest';
import { advance, maxMailWakes, newGoal, nextPrompt, wasNotTaken } from '../../src/goals/machine.ts';

const limits = { goalTurns: 12, maxWaitMs: 5000 };
const report = fc.oneof(
  fc.record({ kind: fc.constantFrom('progress', 'blocked') }),
  fc.record({ kind: fc.constant('wait'), forMs: fc.option(fc.nat(10_000), { nil: undefined }) }),
);
const outcome = fc.constantFrom(
  'completed',
  'completed',
  'completed',
  'failed',
  'timeout',
  'interrupted',
  'unconfirmed',
  'rate-limit',
  'login',
);
const look = fc.record({
  do: fc.constant('look'),
  reports: fc.array(report, { maxLength: 2 }),
  outcome,
  changed: fc.boolean(),
});
const step = fc.oneof(
  { weight: 8, arbitrary: look },
  { weight: 3, arbitrary: fc.record({ do: fc.constant('time'), ms: fc.nat(8000) }) },
  { weight: 3, arbitrary: fc.record({ do: fc.constant('mail'), from: fc.constantFrom('agents', 'agents', 'person') }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constantFrom('resume', 'pause') }) },
);

test('no history of turns, mail, time and resumes breaks a rule of goals and waits', () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      let [goal, now, inbox] = [newGoal, 1_000_000, 'none'];
      const fresh = { wakes: 0, resumes: 0, turns: 0, unchanged: 0, agentWakes: 0 };
      let since = { ...fresh };
      const apply = (event) => {
        goal = advance(goal, event, limits, now);
      };
      for (const each of steps) {
        if (each.do === 'time') now += each.ms;
        if (each.do === 'mail' && inbox !== 'person') inbox = each.from;
        if (each.do === 'resume' && goal.state !== 'active') since = { ...fresh };
        if (each.do === 'resume' || each.do === 'pause') apply({ type: each.do });
        const next = nextPrompt(goal, inbox, now);
        const isQuiet = goal.state === 'waiting' ? goal.deadline === null && inbox === 'none' : goal.state !== 'active';
        if (isQuiet) expect(next).toBeUndefined();
        if (goal.deadline !== null)
          expect(goal).toSatisfy(({ state, deadline }) => state === 'waiting' && deadline <= now + limits.maxWaitMs);
        if (each.do !== 'look' || !next || next.at > now) continue;

        const before = goal;
        const { reason } = next;
        const taken = !wasNotTaken(each.outcome);
        const reports = taken ? each.reports : [];
        apply({ type: 'prompt', reason, inbox });
        for (const given of reports) apply({ type: 'report', report: given });
        apply({ type: 'settle', reason, outcome: each.outcome, reported: reports.length > 0, changed: each.changed });
        if (!taken) {
          const { state, turns, strikes, wake_spent } = before;
          expect(goal).toMatchObject({ state, turns, strikes, wake_spent });
          expect(nextPrompt(goal, inbox, now)?.reason).toBe(reason);
          continue;
        }

        since.wakes += Number(reason === 'deadline');
        since.resumes += Number(reason === 'resume');
        since.turns += 1;
        since.agentWakes = inbox === 'person' ? 0 : since.agentWakes + Number(reason === 'mail');
        const spins = goal.state === 'active' && each.outcome !== 'interrupted';
        since.unchanged = each.changed ? 0 : since.unchanged + Number(spins);
        inbox = 'none';
        expect(Math.max(since.wakes, since.resumes)).toBeLessThanOrEqual(1);
        expect(since.turns).toBeLessThanOrEqual(limits.goalTurns);
        expect(since.unchanged).toBeLessThan(3);
        expect(since.agentWakes).toBeLessThanOrEqual(maxMailWakes);
        if (since.wakes > 0) expect(goal.deadline).toBeNull();
        if (since.turns === limits.goalTurns) continue;
        if (reports.at(-1)?.kind === 'wait') expect(goal.state).toBe('waiting');
        if (reason === 'mail' && reports.length === 0)
          expect(goal).toMatchObject({ state: 'waiting', deadline: before.deadline });
      }
    }),
    { numRuns: 1000 },
  );
});

test("whatever an agent reports, a person's pause or resume during its turn holds, and no message is lost", () => {
  const words = fc.array(fc.constantFrom('pause', 'resume'), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(look, words, fc.nat(2), ({ reports, outcome, changed }, person, position) => {
      const events = reports.map((given) => ({ type: 'report', report: given }));
      events.splice(position, 0, ...person.map((type, index) => ({ type, message: `word ${index}` })));
      const goal = [
        { type: 'prompt', reason: 'start', inbox: 'none' },
        ...events,
        { type: 'settle', reason: 'start', outcome, reported: reports.length > 0, changed },
      ].reduce((before, event) => advance(before, event, limits, 0), newGoal);
      if (person.at(-1) === 'pause') return void expect(nextPrompt(goal, 'person', 0)).toBeUndefined();
      expect(nextPrompt(goal, 'none', 0)).toEqual({ reason: 'resume', at: 0 });
      for (let index = person.lastIndexOf('pause') + 1; index < person.length; index++)
        expect(goal.message).toContain(`word ${index}`);
    }),
  );
});

test('a goal that is done or cleared takes no event but rework', () => {
  const done = advance(newGoal, { type: 'report', report: { kind: 'done' } }, limits, 0);
  const cleared = advance(newGoal, { type: 'clear' }, limits, 0);
  for (const goal of [done, cleared]) {
    expect(advance(goal, { type: 'resume' }, limits, 0)).toBe(goal);
    expect(nextPrompt(goal, 'person', 0)).toBeUndefined();
  }
  expect(advance(done, { type: 'rework', message: 'Gate failed' }, limits, 0)).toMatchObject({
    state: 'active',
    due: 'rework',
  });
  expect(advance(cleared, { type: 'rework', message: '' }, limits, 0)).toBe(cleared);
});
