import { execFile } from 'node:child_process';
import { resolvePaths } from '../base/paths.ts';
import { readInstallRecord } from '../install/record.ts';
import { selfCommand } from '../self.ts';
import type { PiReply, PiRequest } from './protocol.ts';

/** Asks the installed lull, in a process of its own: pi may run on a Node or a Bun that cannot load lull's SQLite. */
export function callLull(request: PiRequest): Promise<PiReply> {
  const [node, script] = readInstallRecord(resolvePaths(process.env))?.command ?? ['node', selfCommand[1]];
  return new Promise((resolve, reject) => {
    const child = execFile(node, [script, 'pi', 'step'], { cwd: '/', maxBuffer: Infinity }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim().replace(/^lull: /, '') || error.message)) : resolve(stdout),
    );
    child.stdin?.on('error', () => {}).end(JSON.stringify(request));
  }).then((stdout) => JSON.parse(stdout as string) as PiReply);
}
