import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { failed, type LullError, messageOf } from '../base/errors.ts';
import { now, sleep } from '../base/time.ts';
import { Bus, type Call, daemonCall, disconnected, errorName, type Signal } from './bus.ts';

export const systemdName = 'org.freedesktop.systemd1';

export function managerCall(member: string, signature?: string, ...body: unknown[]): Call {
  const path = '/org/freedesktop/systemd1';
  return { destination: systemdName, path, interface: `${systemdName}.Manager`, member, signature, body };
}

export function nameOwnerRule(name: string): string {
  return `type='signal',sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='${name}'`;
}

/** What a call gets while the bus restarts or the manager re-executes. */
const passingErrors = new Set([
  disconnected,
  'org.freedesktop.DBus.Error.NoReply',
  'org.freedesktop.DBus.Error.NameHasNoOwner',
  'org.freedesktop.DBus.Error.ServiceUnknown',
]);
const patienceMs = 10_000;

/**
 * A connection to the user manager that outlasts a dropped bus and `daemon-reexec`. Calls are repeated, so each must be
 * safe to repeat. Signals carry no data here: they, and any gap in which one may have been lost, mean "look again".
 */
export class Link {
  readonly #socket: string;
  readonly #listeners = new Set<(signal?: Signal) => void>();
  #bus: Promise<Bus> | undefined;
  /** The match rules of the current connection. */
  #rules = new Map<string, Promise<unknown>>();
  #subscription: Promise<unknown> | undefined;
  #closings = 0;

  constructor(runtimeHome: string) {
    this.#socket = join(runtimeHome, 'bus');
  }

  /** Whether there is a bus to connect to at all. */
  get exists(): boolean {
    return existsSync(this.#socket);
  }

  #connect(): Promise<Bus> {
    this.#bus ??= Bus.open(this.#socket).then((bus) => {
      bus.onSignal = (signal) => {
        const isGap = signal.member === 'NameOwnerChanged' && signal.body[0] === systemdName;
        if (isGap) this.#subscription = undefined;
        this.#notify(isGap ? undefined : signal);
      };
      bus.onClose = () => {
        this.#bus = this.#subscription = undefined;
        this.#rules = new Map();
        if (bus.name) this.#notify();
      };
      return bus;
    });
    return this.#bus;
  }

  /** With no signal, it tells of a gap. */
  #notify(signal?: Signal): void {
    for (const listener of this.#listeners) listener(signal);
  }

  #unreachable(why: string): LullError {
    const remedy =
      'Log in at the desk, or run "loginctl enable-linger" and set XDG_RUNTIME_DIR=/run/user/$(id -u). ' +
      'On Debian the bus comes with the package dbus-user-session.';
    return Object.assign(failed(`Cannot reach the systemd user manager at ${this.#socket}: ${why}. ${remedy}`), {
      type: disconnected,
    });
  }

  /** Runs `use` on a live connection, again after each passing failure. */
  async use<T>(use: (bus: Bus) => Promise<T>): Promise<T> {
    const [startedMs, closings] = [now().monotonicMs, this.#closings];
    for (let pauseMs = 5; ; pauseMs = Math.min(2 * pauseMs, 250)) {
      if (!this.#bus && !this.exists) throw this.#unreachable('there is no such socket');
      try {
        return await use(await this.#connect());
      } catch (error) {
        if (!passingErrors.has(errorName(error) ?? '')) throw error;
        // systemd holds the socket while the bus restarts, so a refusal means that the manager itself is gone.
        const gone = /ECONNREFUSED|EACCES/.test(messageOf(error));
        if (gone || now().monotonicMs - startedMs > patienceMs) throw this.#unreachable(messageOf(error));
        await sleep(pauseMs);
        // A new connection would keep a process alive that has finished.
        if (this.#closings !== closings) throw error;
      }
    }
  }

  call<T extends unknown[] = unknown[]>(call: Call): Promise<T> {
    return this.use((bus) => bus.call<T>(call));
  }

  #addRules(bus: Bus, rules: string[]): Promise<unknown>[] {
    return [nameOwnerRule(systemdName), ...rules].map((rule) => {
      const adding = this.#rules.get(rule) ?? bus.call(daemonCall('AddMatch', 's', rule));
      this.#rules.set(rule, adding);
      // One that timed out must be tried again.
      adding.catch(() => this.#rules.get(rule) === adding && this.#rules.delete(rule));
      return adding;
    });
  }

  /** Makes sure that signals which match these rules reach the listeners. Call it before each look at the state. */
  async match(rules: string[]): Promise<void> {
    await this.use(async (bus) => {
      const added = this.#addRules(bus, rules);
      this.#subscription ??= bus.call(managerCall('Subscribe')).catch((error: unknown) => {
        if (errorName(error) === `${systemdName}.AlreadySubscribed`) return;
        this.#subscription = undefined;
        throw error;
      });
      await Promise.all([...added, this.#subscription]);
    });
  }

  /** The bus limits the rules of one connection, so a service drops those that it is done with. */
  async unmatch(rule: string): Promise<void> {
    if (this.#rules.delete(rule)) await (await this.#connect()).call(daemonCall('RemoveMatch', 's', rule));
  }

  /**
   * Call it just before queueing a job for the unit. It resolves when the job has ended, or may have, and proves nothing.
   * systemd tells a job's caller this unasked. After `Subscribe` it describes each step of each unit, and is slower for it.
   */
  async jobEnd(unit: string): Promise<void> {
    const rule = `type='signal',sender='${systemdName}',member='JobRemoved',arg2='${unit}'`;
    let stopListening = (): void => {};
    await new Promise((resolve) => {
      stopListening = this.listen((signal) => (!signal || signal.body[2] === unit) && resolve(undefined));
      this.use((bus) => Promise.all(this.#addRules(bus, [rule]))).catch(resolve);
    });
    stopListening();
    // After the caller's next look.
    setImmediate(() => this.unmatch(rule).catch(() => {}));
  }

  /** Returns a function that removes the listener. */
  listen(listener: (signal?: Signal) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Calls `look` now and after each signal, until it returns something. */
  async until<T>(look: () => Promise<T | undefined>): Promise<T> {
    for (;;) {
      let stopListening = (): void => {};
      const signalled = new Promise<void>((resolve) => {
        stopListening = this.listen(() => resolve());
      });
      try {
        const found = await look();
        if (found !== undefined) return found;
        await signalled;
      } finally {
        stopListening();
      }
    }
  }

  async close(): Promise<void> {
    this.#closings++;
    this.#listeners.clear();
    (await this.#bus)?.close();
  }
}
