import { InvalidArgumentError } from 'commander';
import { badUsage } from '../base/errors.ts';
import { checkText, limits } from '../base/limits.ts';
import { durationHint, parseDuration } from '../base/time.ts';

/** The text itself, or all of stdin for `-`. Reading ends as soon as it is over the limit. */
export async function textOrStdin(what: string, text: string): Promise<string> {
  if (text !== '-') return text;
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const decode = (chunk?: Buffer): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw badUsage(`${what} on stdin is not UTF-8 text. Convert it, for example with iconv.`);
    }
  };
  let read = '';
  for await (const chunk of process.stdin) {
    read += decode(chunk as Buffer);
    if (read.length > limits.textBytes) break;
  }
  return checkText(what, read) + decode();
}

export function durationArgument(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError(`Expected ${durationHint}.`);
  return ms;
}

export function wholeNumberArgument(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
