// What each section of lull.ini may hold. Every message completes the sentence "expected …".
// A schema is built only if its section is there, as building them all takes a twentieth of a `lull status`.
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

export const namePattern = /^[A-Za-z0-9](?:[\w-]|\.(?!\.|lock$|$)){0,63}$/;
const duration = (): Value<number> => value(durationHint, parseDuration);
const timeLimit = (): Value<number> => value(`${durationHint}, above zero`, (text) => parseDuration(text) || undefined);
// A shorter one would run out between two renewals.
const lease = (): Value<number> =>
  value(`${durationHint}, of 1s or more`, (text) =>
    (parseDuration(text) ?? 0) >= 1000 ? parseDuration(text) : undefined,
  );
// A trailing comment would otherwise become part of a name or a path.
const text = (): Value<string> => matching('text, with any comment on a line of its own', /^(?!.*\s[;#])[^\p{Cc}]+$/u);
const word = (): Value<string> => matching('one word, with any comment on a line of its own', /^[^\s-]\S*$/);
const postgresUrl = (): Value<string> => matching('a postgres:// URL', /^postgres(ql)?:\/\/\S*$/i);
const shellLine = (): Value<string> =>
  matching(
    'a shell line, with no quotes around the whole of it and no backslash at its end',
    /^(?!#|"[^"/.$][^"]*\s[^"]*"$|'[^'/.][^']*\s[^']*'$)(?!.*\s\\$).+$/s,
  );
const dollars = (): Value<number> =>
  value('an amount in dollars, such as 50 or 7.50', (amount) =>
    /^\d+(\.\d+)?$/.test(amount) ? Number(amount) : undefined,
  );

/** Sections that stand once, as `[idle]`. */
export const singleSections = {
  idle: () => z.object({ grace: z.optional(duration()), poll: z.optional(timeLimit()) }),
  stop: () => z.object({ timeout: z.optional(timeLimit()), purge: z.optional(shellLine()) }),
  budget: () =>
    z.object({ prompts: z.optional(wholeNumber(0)), tokens: z.optional(wholeNumber(0)), cost: z.optional(dollars()) }),
  mail: () => z.object({ retention: z.optional(timeLimit()), limit: z.optional(wholeNumber(1)) }),
  catalog: () => z.object({ url: z.optional(postgresUrl()), lease: z.optional(lease()) }),
  desk: () => z.object({ name: z.optional(text()), actor: z.optional(text()) }),
};

/** Sections that carry a name, as `[role.builder]`. */
export const namedSections = {
  role: () =>
    z.object({
      adapter: z.optional(oneOf(adapterNames)),
      command: z.optional(shellLine()),
      seats: z.optional(wholeNumber(0, limits.seatsPerRole)),
      environment_file: z.optional(text()),
      model: z.optional(word()),
      args: z.optional(matching('shell words', /./)),
      allow: z.optional(matching('commands, separated by commas', /./)),
      instructions: z.optional(text()),
      turn_timeout: z.optional(timeLimit()),
      turn_tokens: z.optional(wholeNumber(1)),
      goal_turns: z.optional(wholeNumber(1)),
      max_wait: z.optional(timeLimit()),
    }),
  tool: () =>
    z.object({
      path: text(),
      branch: z.optional(word()),
      setup: z.optional(shellLine()),
      gate: shellLine(),
      role: z.optional(word()),
      tracker: z.optional(oneOf(['local', 'beads'] as const)),
      gate_timeout: z.optional(timeLimit()),
      remote: z.optional(matching("a remote's name, URL or path", /^(?!-|.*\s[;#]).+$/)),
      beads_environment_file: z.optional(text()),
    }),
  service: () => z.object({ command: shellLine(), probe: word() }),
  probe: () =>
    z.object({
      command: z.optional(shellLine()),
      url: z.optional(postgresUrl()),
      query: z.optional(matching('an SQL query', /./)),
      timeout: z.optional(timeLimit()),
    }),
};
