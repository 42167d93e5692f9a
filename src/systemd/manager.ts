import { errorName } from './bus.ts';
import { Link, managerCall, systemdName } from './link.ts';

export interface UnitState {
  name: string;
  /** `active`, `activating`, `deactivating`, `inactive`, `failed`, or a state that a newer systemd adds. */
  active: string;
  sub: string;
  /** The type of the unit's queued job, such as `start` or `stop`; empty if it has none. */
  job: string;
}

export interface UnitProcess {
  cgroup: string;
  pid: number;
}

/** A property of a transient unit: its name, D-Bus signature and value. */
export type UnitProperty = [name: string, signature: string, value: unknown];
export type JobMode = 'replace' | 'replace-irreversibly' | 'fail';

export function isDown(unit: UnitState | undefined): boolean {
  return !unit || ((unit.active === 'inactive' || unit.active === 'failed') && unit.job === '');
}

/** An `ExecStartEx` that runs these words as they are: systemd would otherwise expand `$NAME` in them. */
export function execStart(argv: readonly string[]): UnitProperty {
  return ['ExecStartEx', 'a(sasas)', [[argv[0], argv, ['no-env-expand']]]];
}

function unitPath(name: string): string {
  const escaped = name.replace(/^\d|[^A-Za-z0-9]/g, (character) => `_${character.charCodeAt(0).toString(16)}`);
  return `/org/freedesktop/systemd1/unit/${escaped}`;
}

function unitRule(name: string): string {
  return `type='signal',sender='${systemdName}',path='${unitPath(name)}',arg0='${systemdName}.Unit'`;
}

/** The user's systemd. It connects on first use. */
export class Manager {
  readonly link: Link;

  constructor(runtimeHome: string) {
    this.link = new Link(runtimeHome);
  }

  /** The loaded units that match. One that is not listed is inactive. Asking by name would load it, and so signal. */
  async units(...patterns: string[]): Promise<Map<string, UnitState>> {
    type Row = [string, string, string, string, string, string, string, number, string];
    const [rows] = await this.link.call<[Row[]]>(managerCall('ListUnitsByPatterns', 'asas', [], patterns));
    return new Map(rows.map(([name, , , active, sub, , , , job]) => [name, { name, active, sub, job }]));
  }

  /** Has `link` signal each change of these units. Call it before each look at them. */
  watch(names: readonly string[]): Promise<void> {
    return this.link.match(names.map(unitRule));
  }

  unwatch(name: string): Promise<void> {
    return this.link.unmatch(unitRule(name));
  }

  /** Waits until `done` holds for these units, and returns their states. */
  async waitFor(
    names: readonly string[],
    done: (units: Map<string, UnitState>) => boolean,
  ): Promise<Map<string, UnitState>> {
    const look = async (): Promise<Map<string, UnitState> | undefined> => {
      const units = await this.units(...names);
      return done(units) ? units : undefined;
    };
    return (await look()) ?? this.link.until(() => this.watch(names).then(look));
  }

  async #get<T>(path: string, kind: string, property: string): Promise<T> {
    const call = { ...managerCall('Get', 'ss', `${systemdName}.${kind}`, property), path };
    const [{ value }] = await this.link.call<[{ value: T }]>({ ...call, interface: 'org.freedesktop.DBus.Properties' });
    return value;
  }

  /** A property of the manager itself, such as `Version`. */
  property<T>(property: string): Promise<T> {
    return this.#get(managerCall('').path, 'Manager', property);
  }

  unitProperty<T>(name: string, kind: 'Unit' | 'Service', property: string): Promise<T> {
    return this.#get(unitPath(name), kind, property);
  }

  /** The variables that the manager gives to its units. */
  async environment(): Promise<Record<string, string>> {
    const entries = await this.property<string[]>('Environment');
    return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s, 2)));
  }

  /** Queues the job; it does not wait for it. */
  async start(name: string, mode: JobMode = 'replace'): Promise<void> {
    await this.link.call(managerCall('StartUnit', 'ss', name, mode));
  }

  /** Queues the job; it does not wait for it. */
  async stop(name: string, mode: JobMode = 'replace'): Promise<void> {
    await this.#ifLoaded(this.link.call(managerCall('StopUnit', 'ss', name, mode)));
  }

  /** Queues the job. The name must be new, so "exists" can only mean that a repeated call had gone through. */
  async startTransient(name: string, properties: UnitProperty[]): Promise<void> {
    try {
      await this.link.use((bus) => {
        const variants = properties.map(([key, signature, value]) => [key, bus.variant(signature, value)]);
        return bus.call(managerCall('StartTransientUnit', 'ssa(sv)a(sa(sv))', name, 'fail', variants, []));
      });
    } catch (error) {
      if (errorName(error) !== `${systemdName}.UnitExists`) throw error;
    }
  }

  /** Every process in the unit's cgroup and below it. */
  async processes(name: string): Promise<UnitProcess[]> {
    const reply = await this.#ifLoaded(
      this.link.call<[[string, number][]]>(managerCall('GetUnitProcesses', 's', name)),
    );
    return (reply?.[0] ?? []).map(([cgroup, pid]) => ({ cgroup, pid }));
  }

  async killAll(name: string): Promise<void> {
    const sigkill = 9;
    await this.#ifLoaded(this.link.call(managerCall('KillUnit', 'ssi', name, 'all', sigkill)));
  }

  async resetFailed(name: string): Promise<void> {
    await this.#ifLoaded(this.link.call(managerCall('ResetFailedUnit', 's', name)));
  }

  /** `daemon-reload`; returns when it is done. */
  async reload(): Promise<void> {
    await this.link.call(managerCall('Reload'));
  }

  async #ifLoaded<T>(call: Promise<T>): Promise<T | undefined> {
    try {
      return await call;
    } catch (error) {
      if (errorName(error) === `${systemdName}.NoSuchUnit`) return undefined;
      throw error;
    }
  }
}
