import { exitCodes, messageOf } from '../../base/errors.ts';
import type { Context } from '../../context.ts';
import type { StopMode } from '../../idle/decide.ts';
import { startedText, stoppedText } from '../../session/words.ts';
import type { Status } from '../../status/status.ts';
import { print, say, wantsJson } from '../command.ts';

export async function startFactory(context: Context): Promise<void> {
  const started = await (await import('../../session/start.ts')).start(context);
  const { tools, services, roles } = context.fileConfig();
  if (tools.size + services.size + roles.size === 0)
    say('lull.ini names no tool or agent yet. Run "lull init" in a repository.');
  print(started, startedText);
  // Closing the catalog would sync and delete the SQLite log that the services are about to use.
  process.stdout.write('', () => process.exit());
  await new Promise(() => {});
}

export interface StatusOptions {
  watch?: boolean;
  waybar?: boolean;
  fleet?: boolean;
}

export async function showStatus(context: Context, { watch, waybar, fleet }: StatusOptions = {}): Promise<void> {
  if (fleet) return (await import('../render/fleet.ts')).printFleet(context);
  const { renderStatus } = await import('../render/status.ts');
  const bar = waybar ? await import('../render/waybar.ts') : undefined;
  const show = (status: Status): void => {
    if (bar) return void process.stdout.write(`${bar.waybarLine(status)}\n`);
    if (watch && !wantsJson()) process.stdout.write(process.stdout.isTTY ? '\x1b[H\x1b[2J' : '\n');
    print(status, renderStatus);
  };
  const first = await (await import('../../status/status.ts')).status(context);
  if (!watch) {
    if (first.state === 'off' && !waybar) process.exitCode = exitCodes.off;
    return show(first);
  }
  (await import('../../status/watch.ts')).watchStatus(context, show, (error) => say(`lull: ${messageOf(error)}`));
  await new Promise(() => {});
}

export interface StopOptions {
  ifIdle?: boolean;
  drain?: boolean;
  force?: boolean;
  dryRun?: boolean;
}

export async function stopFactory(context: Context, { ifIdle, drain, force, dryRun }: StopOptions = {}): Promise<void> {
  const mode: StopMode = force ? 'force' : drain ? 'drain' : ifIdle ? 'if-idle' : 'plain';
  if (dryRun) {
    const result = await (await import('../../status/status.ts')).dryRunStop(context, mode);
    if (result.objection) process.exitCode = exitCodes.refused;
    return print(result, (await import('../render/status.ts')).renderDryRun);
  }
  if (drain && process.stderr.isTTY) say('Waiting for the running turns and gates. The drain goes on if you leave.');
  const { renderReceipt } = await import('../render/receipt.ts');
  const stopped = await (await import('../../session/stop.ts')).stop(context, mode);
  if (stopped.receiptOwed) say(`The receipt and the mail purge follow as soon as they can. ${stopped.receiptOwed}`);
  print(stopped, ({ already, receipt }) => (receipt && !already ? renderReceipt(receipt) : stoppedText(stopped)));
}
