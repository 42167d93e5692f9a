// Three real managers work through one queue while one of them is killed and the database crashes. The benchmark runs
// it at full size.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileNote } from '../../src/notes/file.ts';

/**
 * Each desk's attempt leaves a file of its own, so a note that merged twice shows in the tree. Notes past `early` wait
 * for the file `killed`, so that the victim is sure to die in a turn.
 */
function agent(early, killed) {
  return `#!/bin/sh
until [ "\${LULL_NOTE#als-}" -le ${early} ] || [ -e '${killed}' ]; do : >"$HOME/waiting"; sleep 0.2; done
touch "$LULL_NOTE.$LULL_DESK"; git add -A; git commit -qm "$LULL_NOTE"; lull report done
`;
}

async function until(condition) {
  while (!(await condition())) await sleep(250);
}

/** `desks` are three booted machines. Returns what happened, for the caller to judge. */
export async function playWorkday(server, desks, { notes, seats, lease }) {
  const [first, , victim] = desks;
  const origin = join(first.home, 'origin.git');
  await first.git('.', 'clone', '--quiet', '--bare', await first.repository('source'), origin);
  for (const [index, desk] of desks.entries()) {
    desk.configure(`[idle]\ngrace = 1s\n[catalog]\nurl = ${server.url}\nlease = ${lease}\n[desk]\nname = desk${index + 1}
[role.builder]\ncommand = "$HOME/agent"\nseats = ${seats}\n[tool.als]\npath = ~/als\nremote = origin\ngate = ls als-*`);
    desk.write('agent', agent(Math.round(notes / 3), join(first.home, 'killed')), 0o755);
    await desk.git('.', 'clone', '--quiet', origin, 'als');
    await desk.json('install');
  }
  const filed = [];
  while (filed.length < notes) {
    const after = filed.length % 10 === 9 ? [filed.at(-9), filed.at(-1)] : [];
    filed.push((await fileNote(first.context, { tool: 'als', kind: 'bug-report', title: 'A fault', after })).id);
  }
  const count = async (rows) => Number((await server.query(`select count(*) from ${rows}`))[0].count);

  const beganMs = performance.now();
  await victim.json('start');
  await Promise.all(desks.slice(0, 2).map((desk) => desk.json('start')));
  await until(() => victim.read('waiting') !== undefined);
  await victim.manager.end();
  first.write('killed', '');
  await until(async () => (await count('runs')) >= (2 * notes) / 3);
  await server.stop('immediate');
  await sleep(2000);
  await server.start();
  await until(async () => (await count("audit where kind = 'stop'")) >= 2);
  const tookMs = performance.now() - beganMs;
  await victim.reboot();
  await victim.status();

  const files = (await first.git(origin, 'ls-tree', '--name-only', 'main')).split('\n');
  const history = new Set((await first.git(origin, 'rev-list', 'main')).split('\n'));
  const records = await server.query(`select id, notes.state, merged_commit,
    (select count(*) from runs where note = notes.id and runs.state = 'merged')::int as merges from notes`);
  const mergedOnce = records.filter(
    ({ id, state, merged_commit, merges }) =>
      state === 'merged' &&
      merges === 1 &&
      history.has(merged_commit) &&
      files.filter((file) => file.startsWith(`${id}.`)).length === 1,
  );
  const audit = await first.json('audit', '--fleet');
  const reasonsOf = ({ session }) => audit.flatMap((each) => (each.session === session && each.reason) || []);
  return {
    mergedOnce: mergedOnce.length,
    receipts: Object.fromEntries(
      audit.filter(({ kind }) => kind === 'start').map((start) => [start.desk, reasonsOf(start)]),
    ),
    mergedBy: Object.fromEntries(
      ['desk1', 'desk2', 'desk3'].map((name) => [name, files.filter((file) => file.endsWith(`.${name}`)).length]),
    ),
    takenOver: await count("runs where state = 'abandoned'"),
    prompts: await count('turns'),
    gates: await count('gates'),
    leftRunning: desks.flatMap((desk) => desk.factoryProcesses()),
    tookMs,
  };
}
