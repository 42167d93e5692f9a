/**
 * Finds the first bad one of `count` stacked branches. `tryFirst(n)` gates the first n, and lands them if they pass; it
 * returns the failure, `landed`, or `halt` to give up. The result is undefined if there is nobody to blame.
 * The branch at `suspect` is looked at first.
 */
export async function bisect<Failure extends object>(
  count: number,
  tryFirst: (size: number) => Promise<Failure | 'landed' | 'halt'>,
  suspect = -1,
): Promise<{ index: number; failure: Failure } | undefined> {
  let good = 0;
  let bad: { size: number; failure: Failure } | undefined;
  let failures = 0;
  while (good < count) {
    if (bad?.size === good + 1) {
      // A gate that fails now and then looks just like a bad last branch, so that one gets a second try.
      if (failures > 1 || count === 1 || good === suspect) return { index: good, failure: bad.failure };
      bad = undefined;
    }
    const hunch = [suspect, suspect + 1].find((size) => size > good && size < (bad?.size ?? 0));
    const size = bad ? (hunch ?? Math.floor((good + bad.size) / 2)) : count;
    const result = await tryFirst(size);
    if (result === 'halt') return undefined;
    if (result === 'landed') good = size;
    else [bad, failures] = [{ size, failure: result }, failures + 1];
  }
  return undefined;
}
