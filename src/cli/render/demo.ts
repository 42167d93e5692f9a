import type { Context } from '../../context.ts';
import { runDemo } from '../../demo/demo.ts';
import type { Status } from '../../status/status.ts';
import { print, wantsJson } from '../command.ts';
import { lines, paint, table } from '../format.ts';
import { renderReceipt } from './receipt.ts';

/** The evidence on one line. Steps that last only milliseconds are left out. */
function summary({ state, evidence }: Status): string | undefined {
  if (state === 'grace') return `${paint('yellow', 'grace   ')} every source is clear`;
  if (state !== 'running') return paint('bold', state);
  const lasting = evidence
    .flatMap(({ items }) => items)
    .filter(({ detail }) => /^is (working|in the gate)/.test(detail));
  const work = lasting.map(({ id, detail }) => `${id} ${detail.replace(/ \(.*\)$/, '')}`.replace(' is ', ' '));
  return work.length > 0 ? `${paint('green', 'running ')} ${work.join(' · ')}` : undefined;
}

export async function showDemo({ env }: Context): Promise<void> {
  const tell = (text: string): boolean => (wantsJson() ? process.stderr : process.stdout).write(`${text}\n`);
  tell(
    `${paint('bold', 'lull demo')}: a throwaway systemd manager and home. The agent is a script: no model is called.\n`,
  );
  let startedAt = 0;
  let shown: string | undefined;
  const result = await runDemo(env, {
    filed(notes) {
      tell(
        `${table(
          notes.map(({ id, state, title }) => [id, state, title]),
          '  ',
        )}\n`,
      );
      startedAt = Date.now();
    },
    changed(status) {
      const line = summary(status) ?? shown;
      if (line !== shown) tell(paint('dim', `${((Date.now() - startedAt) / 1000).toFixed(1).padStart(6)} s  `) + line);
      shown = line;
    },
  });
  print(result, ({ receipt, commits }) =>
    lines(`\n${renderReceipt(receipt)}`, '\nOn main', ...commits.map((commit) => `  ${commit}`)),
  );
}
