import { expect, test } from 'vitest';
import { openDesk } from '../support/desk.ts';
import { startPostgres } from '../support/postgres.ts';
import { playWorkday } from './workday.ts';

test('three desks, one killed and the database crashed, merge each note once and leave one receipt each', async () => {
  const server = await startPostgres();
  const desks = [await openDesk(), await openDesk(), await openDesk()];
  const day = await playWorkday(server, desks, { notes: 20, seats: 1, lease: '5s' });
  expect(day).toMatchObject({
    mergedOnce: 20,
    receipts: { desk1: ['idle'], desk2: ['idle'], desk3: ['crash'] },
    leftRunning: [],
  });
  expect(day.takenOver).toBeGreaterThan(0);
}, 300_000);
