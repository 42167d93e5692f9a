// Stands between lull and a throwaway server, and kills lull and its bd right after a chosen statement has gone through.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { lullScript } from '../support/machine.ts';

export class Tripwire {
  port = 0;
  #listener;
  #onMessage = (_text) => false;

  constructor(server) {
    this.#listener = createServer({ noDelay: true }, (client) => {
      const upstream = connect({ host: '127.0.0.1', port: server.port, noDelay: true });
      upstream.on('error', () => client.destroy()).pipe(client);
      client.on('error', () => {}).on('close', () => upstream.resume().end());
      client.on('data', (bytes) => {
        if (this.#onMessage(bytes.toString('latin1'))) upstream.unpipe(client);
        upstream.write(bytes);
      });
    });
  }

  async open() {
    await once(this.#listener.listen(0, '127.0.0.1'), 'listening');
    this.port = this.#listener.address().port;
    return this;
  }

  close() {
    this.#listener.close();
  }

  /** Runs lull until `trips(text, number)` is true of a message to the server. Returns how many messages it sent. */
  async run(desk, args, trips) {
    const lull = desk.run(process.execPath, [lullScript, ...args], { detached: true });
    let [messages, killed] = [0, false];
    this.#onMessage = (text) => {
      if (killed || !trips(text, ++messages)) return false;
      killed = lull.exitCode === null && process.kill(-lull.pid, 'SIGKILL');
      return true;
    };
    await lull;
    this.#onMessage = () => false;
    return { messages, killed };
  }
}
