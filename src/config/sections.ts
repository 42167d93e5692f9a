// Reads lull.ini into sections, keeping each value whole and each line number. `ini.parse` keeps neither.
import { unsafe } from 'ini';
import { badUsage, type LullError } from '../base/errors.ts';
import { oneLine, withoutPasswords } from '../base/text.ts';

export interface Section {
  /** `role` in `[role.builder]`, in lower case. */
  kind: string;
  /** `builder` in `[role.builder]`. */
  name: string | undefined;
  line: number;
  entries: Map<string, { value: string; line: number }>;
}

/** Their values go to a shell or to SQL, where quotes mean something. */
const verbatimKeys = new Set(['command', 'setup', 'gate', 'purge', 'query', 'args', 'allow']);

export function configError(file: string, line: number, problem: string): LullError {
  return badUsage(`${file}:${line}: ${withoutPasswords(problem)}`);
}

export function titleOf({ kind, name }: Section): string {
  return name === undefined ? `[${kind}]` : `[${kind}.${name}]`;
}

function unquoted(value: string): string {
  if (/^'[^']*'$/.test(value)) return value.slice(1, -1);
  return /^"(?:[^"\\]|\\.)*"$/.test(value) ? unsafe(value) : value;
}

export function readSections(text: string, file: string): Section[] {
  const sections = new Map<string, Section>();
  let section: Section | undefined;
  for (const [index, raw] of text.split(/\r\n?|\n/).entries()) {
    const content = raw.trim();
    const line = index + 1;
    if (content === '' || /^[;#]/.test(content)) continue;

    if (content.startsWith('[')) {
      const [, kind, name] = /^\[([^\].]*)(?:\.([^\]]*))?\]\s*(?:[;#].*)?$/.exec(content) ?? [];
      if (kind === undefined) throw configError(file, line, `expected a [section], but found "${oneLine(content)}".`);
      section = { kind: kind.trim().toLowerCase(), name: name?.trim(), line, entries: new Map() };
      if (section.kind === 'desk' || section.kind === 'service') section.name = section.name?.toLowerCase();
      const twin = sections.get(titleOf(section).toLowerCase());
      if (twin) throw configError(file, line, `${titleOf(section)} is already on line ${twin.line}. Merge the two.`);
      sections.set(titleOf(section).toLowerCase(), section);
      continue;
    }

    const equals = content.indexOf('=');
    if (equals < 1) {
      const start = oneLine(content.split(/[\s:]/, 1)[0] ?? '', 40);
      throw configError(file, line, `expected "key = value" on one line, but the line "${start} …" is not.`);
    }
    const typedKey = content.slice(0, equals).trim();
    if (!section) throw configError(file, line, `"${oneLine(typedKey)}" comes before any [section]. Put it under one.`);
    const isVariable = titleOf(section) === '[desk.env]';
    const key = isVariable ? typedKey : typedKey.toLowerCase();
    const twin = section.entries.get(key);
    if (twin)
      throw configError(file, line, `${titleOf(section)} ${key} is already set on line ${twin.line}. Keep one.`);
    const value = content.slice(equals + 1).trim();
    section.entries.set(key, { value: !isVariable && verbatimKeys.has(key) ? value : unquoted(value), line });
  }
  return [...sections.values()];
}
