import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { failed } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import type { Environment } from '../base/paths.ts';
import { Context } from '../context.ts';
import { git, tryGit } from '../git/git.ts';
import { install } from '../install/install.ts';
import type { Note } from '../notes/note.ts';
import type { Receipt } from '../session/audit.ts';
import { start } from '../session/start.ts';
import type { Status } from '../status/status.ts';
import { watchStatus } from '../status/watch.ts';
import { fileNotes, furnishHome } from './scenario.ts';
import { bootManager, type ThrowawayManager } from './throwaway-manager.ts';

export interface DemoListener {
  filed(notes: Note[]): void;
  changed(status: Status): void;
}

export interface DemoResult {
  receipt: Receipt;
  /** The target branch's commits, newest first. */
  commits: string[];
}

const patienceMs = 180_000;

function untilStopped(context: Context, listener: DemoListener): Promise<Receipt> {
  let stopWatching = (): void => {};
  return new Promise<Receipt>((resolve, reject) => {
    setTimeout(
      () => reject(failed(`The demo's factory did not stop within ${patienceMs / 1000} s.`)),
      patienceMs,
    ).unref();
    const onChange = (status: Status): void => {
      listener.changed(status);
      if (status.last) resolve(status.last);
    };
    stopWatching = watchStatus(context, onChange, reject);
  }).finally(() => stopWatching());
}

/** Runs the main job in a home and a manager of its own, and removes both. It throws unless all work merged. */
export async function runDemo(env: Environment, listener: DemoListener): Promise<DemoResult> {
  if (!(await tryGit('/', ['--version'])).ok) throw failed('git is not installed. On Debian: sudo apt-get install git');
  const root = mkdtempSync(join(tmpdir(), 'lull-demo-'));
  const place = { home: join(root, 'home'), runtimeHome: join(root, 'run'), log: join(root, 'log'), remove: root };
  const context = new Context({
    HOME: place.home,
    XDG_RUNTIME_DIR: place.runtimeHome,
    PATH: env.PATH,
    LANG: 'C.UTF-8',
  });
  let manager: ThrowawayManager | undefined;
  try {
    manager = await bootManager(place, env);
    const repository = await furnishHome(context);
    await install(context);
    const notes = await fileNotes(context);
    listener.filed(notes);
    await start(context);
    const receipt = await untilStopped(context, listener);
    if (receipt.reason !== 'idle' || receipt.mergedCount < notes.length) {
      const outcome = `${receipt.mergedCount} of ${notes.length} notes merged, and the stop's reason was ${receipt.reason}`;
      throw failed(`The demo failed: ${outcome}. The services said:\n${readText(place.log)?.slice(-4000)}`);
    }
    return { receipt, commits: (await git(repository, ['log', '--no-merges', '--format=%h %s'])).split('\n') };
  } finally {
    await context.close();
    await manager?.end();
    rmSync(root, { recursive: true, force: true });
  }
}
