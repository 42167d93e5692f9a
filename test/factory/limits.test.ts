import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lullScript } from '../support/desk.ts';
import { openFactory } from '../support/factory.ts';

/** Runs lull with endless text on stdin, in 256 MB of data and 5 s of CPU time. */
function capped(desk, ...args) {
  const line = 'ulimit -d 262144; ulimit -t 5; yes | "$@"';
  return desk.run('sh', ['-c', line, 'sh', process.execPath, lullScript, ...args]);
}

test('input past a limit is refused within a cap on memory and time, and nothing is stored', async () => {
  const desk = await openFactory();
  await desk.json('start');
  const refusal = { exitCode: 2, stderr: expect.stringContaining('over the limit of 1,048,576 bytes') };
  for (const command of ['mail send you -', 'note add -', 'tool als bug-report Title --body -', 'goal set builder-1 -'])
    expect(await capped(desk, ...command.split(' '))).toMatchObject(refusal);
  for (const kind of ['mail', 'note', 'goal']) expect(await desk.json(kind, 'list')).toEqual([]);

  await desk.json('stop');
  truncateSync(desk.paths.config, 2 ** 33);
  expect(await capped(desk, 'start')).toMatchObject(refusal);
});
