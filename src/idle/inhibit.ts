import { type ChildProcess, spawn } from 'node:child_process';

/** Returns a switch that holds off idle suspend through logind. Where logind says no, it does nothing. */
export function suspendInhibitor(): (held: boolean) => void {
  let holder: ChildProcess | undefined;
  return (held) => {
    if (held && !holder) {
      // `cat` ends with its stdin, so the lock cannot outlive this process.
      const args = ['--what=idle', '--who=lull', '--why=An agent or a gate is running', 'cat'];
      holder = spawn('systemd-inhibit', args, { stdio: ['pipe', 'ignore', 'ignore'] }).on('error', () => {});
      holder.stdin?.on('error', () => {});
    } else if (!held && holder) {
      holder.stdin?.end();
      holder = undefined;
    }
  };
}
