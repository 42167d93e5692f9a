// Files notes while the server comes and goes and each linker is killed. bench/beads.ts runs it at full size.
import { Tripwire } from './tripwire.ts';

/** Note N's linker dies one stride further on than the one before. With as many notes as steps, each step is hit. */
export async function fileUnderFire(als, notes) {
  const { desk, server } = als;
  const tripwire = await new Tripwire(server).open();
  const file = (title, trips) => tripwire.run(desk, ['tool', 'als', 'feature-request', title], trips);
  try {
    await desk.json('beads', 'provision', 'als', '--port', String(tripwire.port), '--database', als.database);
    const { messages: steps } = await file('Note 1', () => false);
    const outages = 2;
    const victims = notes - 1 - outages;
    const killedAt = new Set();
    let kills = 0;
    for (let index = 0, filed = 1; index < victims; index++) {
      const step = 1 + Math.floor((index * steps) / victims);
      if ((await file(`Note ${++filed}`, (_, number) => number === step)).killed) {
        kills++;
        killedAt.add(step);
      }
      const signal = { [Math.floor(victims / 3)]: 'SIGTERM', [Math.floor((2 * victims) / 3)]: 'SIGKILL' }[index];
      if (!signal) continue;
      await server.stop(signal);
      await file(`Note ${++filed}`, () => false);
      await server.start();
    }
    // The linkers that take the work up are killed too, each a little later, until one gets through.
    const retry = (last) => tripwire.run(desk, ['beads', 'outbox', '--retry'], (_, number) => number === last);
    for (let last = 13; (await retry(last)).killed; last += 97) kills++;

    const linked = await desk.json('note', 'list');
    const issues = await als.sql('select id, title, label from issues left join labels on issue_id = id');
    return {
      steps,
      stepsHit: killedAt.size,
      kills,
      notes: linked.length,
      issues: issues.length,
      matched: linked.filter(({ bead, title }) =>
        issues.some((issue) => issue.id === bead && issue.title === title && issue.label === 'lull'),
      ).length,
      owed: (await desk.json('beads', 'outbox')).length,
    };
  } finally {
    tripwire.close();
  }
}
