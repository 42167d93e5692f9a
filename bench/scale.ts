import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { installedMachine, median, printTable, time } from './measure.ts';

const config = (seats) =>
  `[idle]\ngrace = 1h\n[mail]\nlimit = 100000\n[role.builder]\ncommand = true\nseats = ${seats}\n[tool.als]\npath = ~/als\ngate = true`;
const numbers = (count) =>
  sql`with recursive n(i) as (select 1 union all select i + 1 from n where i < ${sql.lit(count)})`;

/** A history of finished notes, each with its run, goal and prompt. One in a hundred failed, and one waits behind that. */
async function fill(machine, count) {
  const catalog = await machine.context.catalog();
  const { desk } = catalog;
  const at = sql`${sql.lit(Date.now())} - 60000 * (${sql.lit(count)} - i + 1)`;
  const statements = [
    sql`insert into notes (id, seq, tool, kind, title, body, state, priority, created_at, updated_at)
      select 'als-' || i, i, 'als', 'bug-report', 'Fault number ' || i, hex(randomblob(100)),
      case i % 100 when 1 then 'failed' when 2 then 'blocked' else 'merged' end, 2, ${at}, ${at} from n`,
    sql`insert into note_dependencies select 'als-' || i, 'als-' || (i - 1) from n where i % 100 = 2`,
    sql`insert into runs (note, tool, desk, seat, state, worktree, branch, updated_at)
      select 'als-' || i, 'als', ${desk}, 'builder-1', 'merged', '', '', ${at} from n`,
    sql`insert into goals (id, desk, seat, role, note, worktree, state, wake_spent, turns, strikes, failures, mail_wakes, created_at, updated_at, text)
      select 'goal:' || i, ${desk}, 'builder-1', 'builder', 'als-' || i, '', 'done', 0, 1, 0, 0, 0, ${at}, ${at}, 'A fault' from n`,
    sql`insert into turns (session, desk, seat, goal, note, tool, reason, state, outcome, started_at, ended_at, tokens, cost)
      select 'old', ${desk}, 'builder-' || (i % 64 + 1), 'goal:' || i, 'als-' || i, 'als', 'start', 'ended', 'completed', ${at}, ${at} + 30000, 5000, 0.05 from n`,
  ];
  await catalog.write(async (tx) => {
    for (const statement of statements) await sql`${numbers(count)} ${statement}`.execute(tx);
    await tx
      .insertInto('counters')
      .values(['als', 'note:', 'goal:'].map((name) => ({ name, last: count })))
      .execute();
  });
}

async function addMail(machine, count) {
  const catalog = await machine.context.catalog();
  await catalog.write((tx) =>
    sql`${numbers(count)} insert into mail (desk, sender, from_agent, recipient, text, at, state)
      select ${catalog.desk}, 'builder-1', 1, 'builder-' || (i % 64 + 1), hex(randomblob(100)), ${Date.now()}, 'sent' from n`.execute(
      tx,
    ),
  );
  await machine.context.close();
}

const lines = [
  'status --json',
  'status',
  'stop --dry-run',
  'tool als bug-report Fault --after als-1',
  'note show als-1',
  'note add Remark',
  'note list --json',
  'note list --search 4242',
  'goal list --json',
  'mail send operator Hello',
  'mail list --json',
  'hold -- true',
  'audit --json',
  'usage',
  'usage --json',
  'logs',
  'stop',
];

/** The sizes take turns in each round, so that a slow minute hits them all. */
export async function scale(rounds) {
  const sizes = [100, 100_000, 1_000_000];
  const machines = [];
  const samples = Object.fromEntries(['start', ...lines].map((line) => [line, sizes.map(() => [])]));
  try {
    for (const size of sizes) {
      const machine = await installedMachine(config(size === sizes[0] ? 1 : 64));
      machines.push(machine);
      await machine.repository();
      await fill(machine, size === sizes[0] ? 1 : size);
    }
    for (let round = -1; round < rounds; round++) {
      for (const [index, machine] of machines.entries()) {
        const record = (line) =>
          samples[line][index].push(...[time(machine, ['lull', ...line.split(' ')])].slice(round < 0 ? 1 : 0));
        record('start');
        if (index > 0) await addMail(machine, sizes[index] / 10);
        await sleep(1000);
        for (const line of lines) {
          record(line);
          await sleep(150);
        }
      }
    }
  } finally {
    await Promise.all(machines.map((machine) => machine.remove()));
  }
  const cells = (lists) =>
    lists.map(
      (list, index) =>
        `${median(list).toFixed(0)} ms${index ? ` (${(median(list) / median(lists[0])).toFixed(1)}×)` : ''}`,
    );
  printTable(
    ['lull …', '1 note', '100,000 notes', '1,000,000 notes'],
    Object.entries(samples).map(([line, lists]) => [`\`${line}\``, ...cells(lists)]),
  );
}
