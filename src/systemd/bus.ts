import type { Message, MessageBus } from 'dbus-next';
import { failed, messageOf } from '../base/errors.ts';

export interface Call {
  destination: string;
  path: string;
  interface: string;
  member: string;
  signature?: string;
  body?: unknown[];
}

export type Signal = Pick<Message, 'member' | 'body'>;

/** dbus-next keeps its socket to itself, and does not say when the other end closes it. */
interface Internals {
  _connection: NodeJS.EventEmitter & { stream?: { writable: boolean; destroy(): void } };
}

const callTimeoutMs = 25_000;
export const disconnected = 'org.freedesktop.DBus.Error.Disconnected';

/** The D-Bus name of an error, such as `org.freedesktop.systemd1.NoSuchUnit`. */
export function errorName(error: unknown): string | undefined {
  return (error as { type?: string } | undefined)?.type;
}

function unanswered({ destination, member }: Call): Error {
  const error = failed(`${destination} did not answer ${member} within ${callTimeoutMs / 1000} s.`);
  return Object.assign(error, { type: 'org.freedesktop.DBus.Error.Timeout' });
}

export function daemonCall(member: string, signature?: string, ...body: unknown[]): Call {
  const name = 'org.freedesktop.DBus';
  return { destination: name, path: '/org/freedesktop/DBus', interface: name, member, signature, body };
}

/** One connection to a bus. Calls time out, and are rejected when the connection ends. */
export class Bus {
  readonly #bus: MessageBus;
  readonly #library: typeof import('dbus-next');
  readonly #pending = new Set<(error: Error) => void>();
  #closed: Error | undefined;
  onClose: () => void = () => {};
  onSignal: (signal: Signal) => void = () => {};

  private constructor(library: typeof import('dbus-next'), socket: string) {
    this.#library = library;
    this.#bus = library.sessionBus({ busAddress: `unix:path=${socket}` });
    (this.#bus as NodeJS.EventEmitter).on('error', (error: unknown) => this.close(messageOf(error)));
    this.#bus.on('message', (message: Message) => {
      if (message.type === library.MessageType.SIGNAL) this.onSignal(message);
    });
    this.#connection.on('end', () => this.close('the bus closed the connection'));
  }

  static async open(socket: string): Promise<Bus> {
    return new Bus(await import('dbus-next'), socket);
  }

  get #connection(): Internals['_connection'] {
    return (this.#bus as unknown as Internals)._connection;
  }

  /** This connection's unique name, once a call has been answered. */
  get name(): string | null {
    return this.#bus.name;
  }

  variant(signature: string, value: unknown): unknown {
    return new this.#library.Variant(signature, value);
  }

  call<T extends unknown[] = unknown[]>(call: Call, { autoStart = false } = {}): Promise<T> {
    if (this.#closed) return Promise.reject(this.#closed);
    return new Promise<T>((resolve, reject) => {
      const settle = (finish: () => void): void => {
        clearTimeout(timer);
        this.#pending.delete(fail);
        finish();
      };
      const fail = (error: Error): void => settle(() => reject(error));
      const timer = setTimeout(() => fail(unanswered(call)), callTimeoutMs);
      this.#pending.add(fail);
      const flags = autoStart ? 0 : this.#library.MessageFlag.NO_AUTO_START;
      this.#bus.call(new this.#library.Message({ ...call, flags })).then(
        (reply) => settle(() => resolve(reply?.body as T)),
        // After a write to a bus that has died, the socket is closed before any event says so.
        (error: Error) => (this.#connection.stream?.writable === false ? this.close(messageOf(error)) : fail(error)),
      );
    });
  }

  close(reason = 'the connection was closed'): void {
    if (this.#closed) return;
    this.#closed = Object.assign(new Error(reason), { type: disconnected });
    this.#connection.stream?.destroy();
    for (const fail of this.#pending) fail(this.#closed);
    this.onClose();
  }
}
