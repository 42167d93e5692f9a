import { badUsage } from '../base/errors.ts';
import { formatCount, withoutPasswords } from '../base/text.ts';
import type { Config } from '../config/config.ts';

export type Variables = Record<string, string>;

export const identityNames: readonly string[] = ['LULL_DESK', 'LULL_ACTOR', 'BEADS_ACTOR'];

/** Past the kernel's limits on an environment, no program of the login could start. */
const valueBytes = 8192;
const totalBytes = 65_536;

/** One of these makes systemd reject a whole message, or every file in environment.d. */
export function isUnfitForSystemd(text: string): boolean {
  // Loading Unicode's tables takes a tenth of a launch, and plain ASCII needs none.
  return /[^ -~]/.test(text) && /[\0\p{Cs}\p{Noncharacter_Code_Point}]/u.test(text);
}

const credentialName =
  /(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|AUTHORIZATION|(^|_)(KEY|PASS|PAT|AUTH)|_PWD)(_\d+)?$|SECRET_|_KEY_ID$/i;
/** A file, a helper or a setting that only speaks of a credential. */
const harmlessName = /^GOOGLE_APPLICATION_CREDENTIALS$|_(FILE|PATH|DIR)$/i;
const credentialValue =
  /(^|[\s=:])(sk-[\w-]{16}|gh[opsur]_\w{16}|github_pat_|glpat-|xox[abps]-|AKIA[A-Z\d]{16}|Bearer \S{16})|PRIVATE KEY-----/;

function nameObjection(name: string): string | undefined {
  if (/^(LULL_|(BEADS|BD)_ACTOR$)/.test(name)) return 'lull sets the identity itself. Use name and actor under [desk].';
  if (/^(BEADS|BD)_(.*_)?(DIR|DB|DATABASE|DOLT|PROJECT|PREFIX)(_|$)/i.test(name))
    return 'it would tie every repository on the desk to one Beads project. Remove it: each .beads folder names its own.';
  if (/^(HOME|DBUS_SESSION_BUS_ADDRESS|NOTIFY_SOCKET|XDG_(RUNTIME_DIR|CONFIG_HOME|STATE_HOME))$/.test(name))
    return 'the login sets it, and systemd and lull find their files by it. Remove it.';
  return undefined;
}

function valueObjection(name: string, value: string): string | undefined {
  if (Buffer.byteLength(name + value) > valueBytes)
    return `it is over the limit of ${formatCount(valueBytes)} bytes. Put the text in a file and name the file.`;
  if (
    (credentialName.test(name) && !harmlessName.test(name)) ||
    credentialValue.test(value) ||
    withoutPasswords(value) !== value
  )
    return "it looks like a credential, which every program on the desk could read. Move it to a role's environment_file.";
  if (value === '') return 'environment.d cannot hold an empty value. Give it one, or remove the line.';
  // The generator prints a tab as \t, and the manager takes that for two characters.
  if (isUnfitForSystemd(value) || /[^ -~\x80-\uffff]/.test(value))
    return 'environment.d cannot hold a line break, tab, other control character or Unicode noncharacter. Remove it.';
  if (name === 'PATH' && /\$\{?(PATH|HOME)\b|(^|:)~/.test(value))
    return 'values are not expanded, so the login would find no programs. Write each folder in full.';
  return undefined;
}

/** The variables that lull.ini declares. Throws, naming no value, if one of them must not or cannot be set. */
export function identityOf({ desk }: Pick<Config, 'desk'>): Variables {
  const check = (key: string, objection: string | undefined): void => {
    if (objection) throw badUsage(`lull.ini: ${key} is refused: ${objection}`);
  };
  check('[desk] name', valueObjection('', desk.name));
  check('[desk] actor', valueObjection('', desk.actor));
  for (const [name, value] of Object.entries(desk.env))
    check(`[desk.env] ${name}`, nameObjection(name) ?? valueObjection(name, value));
  if (Buffer.byteLength(assignments(desk.env).join('')) > totalBytes)
    check('[desk.env]', `it is over the limit of ${formatCount(totalBytes)} bytes in all. Shorten it.`);
  return { LULL_DESK: desk.name, LULL_ACTOR: desk.actor, BEADS_ACTOR: desk.actor, ...desk.env };
}

/** `NAME=value` for each variable. */
export function assignments(variables: Variables): string[] {
  return Object.entries(variables).map(([name, value]) => `${name}=${value}`);
}

export function nameOf(assignment: string): string {
  return assignment.slice(0, assignment.indexOf('='));
}
