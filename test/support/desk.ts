import { expect, onTestFailed, onTestFinished } from 'vitest';
import { lullScript, Machine } from './machine.ts';

export { lullScript };

export class Desk extends Machine {
  async untilOff(timeout = 60_000) {
    await expect.poll(async () => (await this.status()).state, { timeout }).toBe('off');
  }

  /** Runs `lull logs NAME --follow` until the test ends. Returns a function that gives what it has shown so far. */
  followLogs(name) {
    const follower = this.run(process.execPath, [lullScript, 'logs', name, '--follow']);
    onTestFinished(() => void follower.kill());
    let shown = '';
    follower.stdout.on('data', (chunk) => {
      shown += chunk;
    });
    return () => shown;
  }
}

/**
 * A desk that is removed when the test ends. With `config`, it has that lull.ini and lull is installed.
 * `manager: false` boots no systemd.
 */
export async function openDesk({ config = undefined, homeName = undefined, manager = true } = {}) {
  const desk = new Desk(homeName);
  let log = '';
  onTestFailed(() => console.error(log.slice(-4000)));
  onTestFinished(() => {
    log = desk.log;
    return desk.remove();
  });
  if (manager) await desk.boot();
  if (config !== undefined) desk.configure(config);
  if (config !== undefined && manager) await desk.json('install');
  return desk;
}
