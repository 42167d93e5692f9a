// What each section of lull.ini may hold. Every message completes the sentence "expected …".
import * as z from 'zod/mini';
import { limits } from '../base/limits.ts';
import { durationHint, parseDuration } from '../base/time.ts';
import { adapterNames } from './config.ts';

type Value<T> = z.ZodMiniType<T, string>;

function value<T>(expected: string, read: (text: string) => T | undefined): Value<T> {
  return z.pipe(
    z.string(expected),
    z.transform((text: string, context) => {
      const result = read(text);
      if (result === undefined) context.issues.push({ code: 'custom', input: text, message: expected });
      return result as T;
    }),
  );
}

function matching(expected: string, pattern: RegExp): Value<string> {
  return value(expected, (text) => (pattern.test(text) ? text : undefined));
}

function oneOf<T extends string>(words: readonly T[]): Value<T> {
  return value(`one of ${words.join(', ')}`, (text) => words.find((word) => word === text.toLowerCase()));
}

function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): Value<number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  return value(`a whole number ${range}, in plain digits`, (text) =>
    /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined,
  );
}

const { optional } = z;
export const namePattern = /^[A-Za-z0-9](?:[\w-]|\.(?!\.|lock$|$)){0,63}$/;
const duration = value(durationHint, parseDuration);
const timeLimit = value(`${durationHint}, above zero`, (text) => parseDuration(text) || undefined);
// A trailing comment would otherwise become part of a name or a path.
const text = matching('text, with any comment on a line of its own', /^(?!.*\s[;#])[^\p{Cc}]+$/u);
const word = matching('one word, with any comment on a line of its own', /^[^\s-]\S*$/);
const postgresUrl = matching('a postgres:// URL', /^postgres(ql)?:\/\/\S*$/i);
const shellLine = matching(
  'a shell line, with no quotes around the whole of it and no backslash at its end',
  /^(?!#|"[^"/.$][^"]*\s[^"]*"$|'[^'/.][^']*\s[^']*'$)(?!.*\s\\$).+$/s,
);
const dollars = value('an amount in dollars, such as 50 or 7.50', (amount) =>
  /^\d+(\.\d+)?$/.test(amount) ? Number(amount) : undefined,
);

/** Sections that stand once, as `[idle]`. */
export const singleSections = {
  idle: z.object({ grace: optional(duration), poll: optional(timeLimit) }),
  stop: z.object({ timeout: optional(timeLimit), purge: optional(shellLine) }),
  budget: z.object({ prompts: optional(wholeNumber(0)), tokens: optional(wholeNumber(0)), cost: optional(dollars) }),
  mail: z.object({ retention: optional(timeLimit), limit: optional(wholeNumber(1)) }),
  catalog: z.object({ url: optional(postgresUrl), lease: optional(timeLimit) }),
  desk: z.object({ name: optional(text), actor: optional(text) }),
};

/** Sections that carry a name, as `[role.builder]`. */
export const namedSections = {
  role: z.object({
    adapter: optional(oneOf(adapterNames)),
    command: optional(shellLine),
    seats: optional(wholeNumber(0, limits.seatsPerRole)),
    environment_file: optional(text),
    model: optional(word),
    args: optional(matching('shell words', /./)),
    allow: optional(matching('commands, separated by commas', /./)),
    instructions: optional(text),
    turn_timeout: optional(timeLimit),
    turn_tokens: optional(wholeNumber(1)),
    goal_turns: optional(wholeNumber(1)),
    max_wait: optional(timeLimit),
  }),
  tool: z.object({
    path: text,
    branch: optional(word),
    setup: optional(shellLine),
    gate: shellLine,
    role: optional(word),
    tracker: optional(oneOf(['local', 'beads'] as const)),
    gate_timeout: optional(timeLimit),
    remote: optional(matching("a remote's name, URL or path", /^(?!-|.*\s[;#]).+$/)),
    beads_environment_file: optional(text),
  }),
  service: z.object({ command: shellLine, probe: word }),
  probe: z.object({
    command: optional(shellLine),
    url: optional(postgresUrl),
    query: optional(matching('an SQL query', /./)),
    timeout: optional(timeLimit),
  }),
};
