import { closeSync, openSync, renameSync, writeSync } from 'node:fs';
import { limits } from '../base/limits.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: many test runners print colours even into a pipe
const colours = /\x1b\[[\d;]{0,40}m/g;

/** A job's output without its secrets and colours. Past the limit the file moves to `NAME.1` and begins anew. */
export class JobLog {
  readonly #path: string;
  readonly #secrets: readonly string[];
  #descriptor: number;
  #sizeBytes = 0;
  #tail = '';

  constructor(path: string, secrets: readonly string[]) {
    this.#path = path;
    // A JSON stream carries a secret escaped. The longest go first, as one may hold another.
    const spellings = secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
    this.#secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
    this.#descriptor = openSync(path, 'w', 0o600);
  }

  get tail(): string {
    return this.#tail.replaceAll('\0', '').replace(/^[\udc00-\udfff]/, '');
  }

  redact(text: string): string {
    return this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  }

  write(raw: string): void {
    const text = this.redact(raw.replace(colours, ''));
    this.#tail = (text.length < limits.tailBytes ? this.#tail + text : text).slice(-limits.tailBytes);
    const bytes = Buffer.from(text).subarray(-limits.logBytes / 2);
    try {
      if (this.#sizeBytes + bytes.length > limits.logBytes / 2) {
        renameSync(this.#path, `${this.#path}.1`);
        const fresh = openSync(this.#path, 'w', 0o600);
        closeSync(this.#descriptor);
        this.#descriptor = fresh;
        this.#sizeBytes = 0;
      }
      this.#sizeBytes += writeSync(this.#descriptor, bytes);
    } catch {
      // A full disk costs the log, not the work.
    }
  }
}

/** Passes a stream on in whole lines, so that no secret or event is split. Only a line past `longest` goes in parts. */
export function inWholeLines(
  stream: NodeJS.ReadableStream,
  take: (lines: string) => void,
  longest: number = limits.textBytes,
): () => void {
  let partial = '';
  const flush = (): void => {
    if (partial) take(`${partial}\n`);
    partial = '';
  };
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const end = chunk.lastIndexOf('\n') + 1;
    if (end > 0) take(partial + chunk.slice(0, end));
    partial = end > 0 ? chunk.slice(end) : partial + chunk;
    if (partial.length > longest) flush();
  });
  return flush;
}
