import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bisect } from '../../src/refinery/bisect.ts';

/** Plays rounds until every branch is landed or blamed. */
async function drain(isBad, suspect = -1) {
  const outcome = { landed: [], blamed: [], gates: 0 };
  for (let queue = isBad.map((_, index) => index); queue.length > 0; ) {
    let landed = 0;
    const tryFirst = async (size) => {
      outcome.gates++;
      if (queue.slice(0, size).some((branch) => isBad[branch])) return { size };
      outcome.landed.push(...queue.slice(landed, size));
      landed = size;
      return 'landed';
    };
    const culprit = await bisect(queue.length, tryFirst, queue.indexOf(suspect));
    // The evidence is that of the tree which differs from the landed one by the culprit alone.
    if (culprit) expect([culprit.index, culprit.failure.size]).toEqual([landed, landed + 1]);
    if (culprit) outcome.blamed.push(queue[culprit.index]);
    queue = queue.slice(landed + (culprit ? 1 : 0));
  }
  return outcome;
}

test('exactly the bad branches are blamed, and all others land in order, whoever is suspected', async () => {
  const branches = fc.array(fc.oneof({ weight: 6, arbitrary: fc.constant(false) }, fc.boolean()), {
    maxLength: 64,
    size: 'max',
  });
  await fc.assert(
    fc.asyncProperty(branches, fc.integer({ min: -1, max: 63 }), async (isBad, suspect) => {
      const { landed, blamed } = await drain(isBad, suspect);
      const those = (bad) => isBad.flatMap((each, index) => (each === bad ? [index] : []));
      expect({ landed, blamed }).toEqual({ landed: those(false), blamed: those(true) });
    }),
  );
});

test('one bad branch among 32 costs at most 7 gates wherever it stands, and 4 if it was suspected', async () => {
  for (let bad = 0; bad < 32; bad++) {
    const isBad = Array.from({ length: 32 }, (_, index) => index === bad);
    expect((await drain(isBad)).gates).toBeLessThanOrEqual(7);
    expect((await drain(isBad, bad)).gates).toBeLessThanOrEqual(4);
  }
});

test('a batch that fails once by chance lands whole', async () => {
  const tried = [];
  expect(await bisect(8, async (size) => (tried.push(size) === 1 ? {} : 'landed'))).toBeUndefined();
  expect(tried).toEqual([8, 4, 6, 7, 8]);
});

test('a search that is halted blames nobody', async () => {
  expect(await bisect(8, async (size) => (size === 8 ? {} : 'halt'))).toBeUndefined();
});
