// Usage: npm run soak -- [--rounds N] [--seed N] [--lanes N]
import { createHash } from 'node:crypto';
import { parseArgs } from 'node:util';
import { Machine } from '../test/support/machine.ts';
import { checkRound, faultKinds } from './soak-checks.ts';
import { playRound } from './soak-round.ts';

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({ options: { rounds: option('1000'), seed: option('1'), lanes: option('4') } });

const config = `[idle]\ngrace = 200ms\n[stop]\ntimeout = 3s
[role.builder]\ncommand = "$HOME/agent"\nseats = 2\n[tool.als]\npath = ~/als\ngate = sleep 0.1`;
const agent = `#!/bin/sh
(setsid sleep 1000 &)
echo "$LULL_FENCE" >>"$LULL_NOTE.txt" && git add -A && git commit -qm "$LULL_NOTE" || exit 1
git rev-parse HEAD >>"$HOME/commits"
lull report done
`;

const counts = Object.fromEntries(faultKinds.map((kind) => [kind, 0]));
const reasons = {};
let [begun, finished, merged] = [0, 0, 0];

function seeded(seed) {
  let draws = 0;
  return (below) => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() % below;
}

/** Plays rounds on one machine. After a fault it is given up, so that the fault counts once. */
async function playOn(machine) {
  await machine.boot();
  machine.configure(config);
  machine.write('agent', agent, 0o755);
  await machine.repository();
  await machine.json('install');
  const filed = [];
  for (let last = { lastAuditId: 0, merged: 0 }; begun < Number(values.rounds); ) {
    const number = ++begun;
    const round = { filed, lastAuditId: last.lastAuditId, holds: [], story: [] };
    const ended = await playRound(machine, seeded(`${values.seed} ${number}`), round);
    const result = await checkRound(machine, round).catch((error) => ({
      ...last,
      reasons: [],
      faults: { 'lost notes or commits': [error.message] },
    }));
    const faults = Object.entries(ended ? result.faults : { hangs: [(await machine.lull('status')).stdout] }).filter(
      ([, found]) => found.length > 0,
    );
    for (const reason of result.reasons) reasons[reason] = (reasons[reason] ?? 0) + 1;
    merged += result.merged - last.merged;
    last = result;
    if (++finished % 50 === 0) console.error(`${finished} rounds`);
    if (faults.length === 0) continue;
    for (const [kind, found] of faults) counts[kind] += found.length;
    console.error(`Round ${number} (${round.story.join(', ')}):`, faults, `\n${machine.log.slice(-3000)}`);
    return;
  }
}

async function lane() {
  while (begun < Number(values.rounds)) {
    const machine = new Machine();
    await playOn(machine).finally(() => machine.remove());
  }
}

await Promise.all(Array.from({ length: Number(values.lanes) }, lane));
console.log(`${finished} rounds, seed ${values.seed}; ${merged} notes merged; receipts by reason:`, reasons);
for (const [kind, count] of Object.entries(counts)) console.log(`${String(count).padStart(5)}  ${kind}`);
process.exit(Object.values(counts).some(Boolean) ? 1 : 0);
