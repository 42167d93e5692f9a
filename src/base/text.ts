import { closest } from 'fastest-levenshtein';

/** Shows control characters instead of letting a terminal act on them. Tabs and line breaks stay. */
export function printable(text: string): string {
  return text.replace(
    // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
    /\r(?=\n)|([\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069])/g,
    (_, control?: string) => (control ? `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}` : ''),
  );
}

/** The text as a single line of at most `width` characters. */
export function oneLine(text: string, width = 100): string {
  const line = text
    .trimStart()
    .slice(0, 4 * width)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > width ? `${line.slice(0, width - 1).replace(/[\ud800-\udbff]$/, '')}…` : line;
}

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `1 note`, `1,914 notes` */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** A sentence that names the known word nearest to a mistyped one. */
export function didYouMean(word: string, known: readonly string[]): string {
  return known.length > 0 ? `Did you mean ${closest(word.slice(0, 100), known)}?` : 'There are none yet.';
}

/** One word of a `/bin/sh` line. */
export function shellWord(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Replaces the password of every URL in the text. */
export function withoutPasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/@]*:)[^\s/]*@/g, '$1***@').replace(/(password=)[^\s&]+/gi, '$1***');
}
