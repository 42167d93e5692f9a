/** One quoted word of a unit file, where `%` starts a specifier. `$` is literal in `Environment=`. */
export function unitWord(word: string): string {
  const escaped = word
    .replace(/["\\]/g, '\\$&')
    .replaceAll('%', '%%')
    // biome-ignore lint/suspicious/noControlCharactersInRegex: a line break would end the setting
    .replace(/[\x00-\x1f\x7f]/g, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
  return `"${escaped}"`;
}

/** Arguments for `ExecStart=`, where `$` starts a variable too. Not for the executable, whose path is not expanded. */
export function execArguments(words: readonly string[]): string {
  return words.map((word) => unitWord(word).replaceAll('$', '$$$$')).join(' ');
}
