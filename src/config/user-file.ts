import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { badUsage, LullError, messageOf } from '../base/errors.ts';
import { limits } from '../base/limits.ts';
import { formatCount } from '../base/text.ts';

/** The text of a file that a person edits, without a BOM; undefined if there is no such file. */
export function readUserFile(path: string): string | undefined {
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!stat) return undefined;
    if (!stat.isFile()) throw badUsage(`${path} is not a regular file. Put a text file there.`);
    if (stat.size > limits.configBytes) {
      throw badUsage(`${path} is over the limit of ${formatCount(limits.configBytes)} bytes. Shorten it.`);
    }
    const bytes = readFileSync(path);
    if (!isUtf8(bytes) || bytes.includes(0)) {
      throw badUsage(`${path} is not UTF-8 text (it may be UTF-16 or Latin-1). Save it with the encoding UTF-8.`);
    }
    return bytes.toString('utf8').replace(/^\ufeff/, '');
  } catch (error) {
    throw error instanceof LullError ? error : badUsage(`Cannot read ${path}: ${messageOf(error)}`);
  }
}

/** A file that lull.ini names under `key`. */
export function readNamedFile(path: string, key: string): string {
  const text = readUserFile(path);
  if (text === undefined) throw badUsage(`${path} does not exist. Create it, or correct ${key} in lull.ini.`);
  return text.replace(/\r\n?/g, '\n');
}

/** Reads `NAME=value` lines. Errors give line numbers only, as the lines hold secrets. */
export function readEnvironmentFile(path: string | undefined): Record<string, string> {
  const variables: Record<string, string> = {};
  if (path === undefined) return variables;
  for (const [index, line] of readNamedFile(path, 'environment_file').split('\n').entries()) {
    if (/^\s*([#;]|$)/.test(line)) continue;
    const [, name, value = ''] = /^\s*(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)$/.exec(line) ?? [];
    const text = value.trim();
    if (!name || /^(["'])(?!.*\1)/.test(text)) {
      throw badUsage(`${path}:${index + 1}: expected NAME=value on one line, with any quote closed.`);
    }
    // Unquoted, a "#" inside a password would start a comment.
    variables[name] = /^["']/.test(text)
      ? ((parseEnv(`value=${text}`) as Record<string, string>).value ?? '')
      : text.replace(/\s#.*$/, '').trimEnd();
  }
  return variables;
}
