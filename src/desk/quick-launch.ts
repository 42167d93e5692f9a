// Starting Node takes longer than all the rest of a launch. So a launch leaves what it worked out in a shell script,
// with which the `lull` command makes the next one. The script fails, and Node takes over, once any input differs.
import { renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makePrivateDir, readText } from '../base/files.ts';
import { shellWord } from '../base/text.ts';
import type { Context } from '../context.ts';
import { installRecordPath } from '../install/record.ts';
import { selfCommand } from '../self.ts';
import { managerCall } from '../systemd/link.ts';
import { type AppSetting, compositorUnits, namePartLength, sessionNames } from './app-unit.ts';
import { deskRecordPath, pastValuesPath } from './record.ts';

const scriptName = 'launch.sh';
const inputNames = 'HOME PATH XDG_CONFIG_HOME XDG_STATE_HOME XDG_CURRENT_DESKTOP LULL_FENCE LULL_JOB'.split(' ');

/** The lines of the `lull` command that try the script. They expect the path of lull.cjs in `$lull_script`. */
export const quickLaunchLines = `lull_quick=$XDG_RUNTIME_DIR/lull/${scriptName}
[ "$1" = launch ] && [ -O "$lull_quick" ] && (. "$lull_quick") 2>/dev/null && exit`;

function words(list: readonly unknown[]): string {
  return list.map((word) => shellWord(String(word))).join(' ');
}

/** A shell test that all which a launch depends on is as it is now. Take it before reading any of that. */
export function inputsTest({ env, paths }: Context): string {
  const [, script] = selfCommand;
  const records = [installRecordPath(paths), deskRecordPath(paths), pastValuesPath(paths)];
  const files = [paths.config, ...records, '/proc/sys/kernel/hostname'];
  // The first line of a bundle is its digest.
  const bundle = join(dirname(script), 'launch.cjs');
  const found = `$lull_script|$build${inputNames.map((name) => `|$${name}`).join('')}|$(cat ${words(files)}; echo .)`;
  const values = [
    script,
    readText(bundle)?.split('\n', 1),
    ...inputNames.map((name) => env[name]),
    files.map(readText).join(''),
  ];
  return `read -r build <${shellWord(bundle)} && [ "${found}" = ${shellWord(`${values.join('|')}.`)} ]`;
}

function scriptText(inputs: string, setting: AppSetting): string {
  const { unitPrefix, underUwsm, properties, environment, searchPath } = setting;
  const { destination, path, interface: kind } = managerCall('');
  const call = `busctl --user -- call ${destination} ${path} ${kind}`;
  const fixed = properties.flatMap(([name, signature, value]) =>
    Array.isArray(value) ? [name, signature, value.length, ...value] : [name, signature, value],
  );
  return `${inputs} || exit
shift
case $1 in --) shift ;; -*) exit 1 ;; esac
LC_ALL=C name=\${1##*/} part=\${1##*/} program=
case $name in '' | *[!A-Za-z0-9_.:-]*) exit 1 ;; esac
while [ "\${part#*-}" != "$part" ]; do part=\${part%%-*}'\\x2d'\${part#*-}; done
[ \${#part} -le ${namePartLength} ] || exit
case $1 in
/*) program=$1 ;;
*/*) exit 1 ;;
*) for folder in ${words(searchPath.split(':'))}; do
  [ -f "$folder/$1" ] && [ -x "$folder/$1" ] && program=$folder/$1 && break
done ;;
esac
[ -f "$program" ] && [ -x "$program" ] && cd -P . || exit
shift

unset DBUS_SESSION_BUS_ADDRESS
running=$(${call} ListUnitsByPatterns asas 3 active activating deactivating 1 '${compositorUnits}') || exit
[ "\${running#* }" ${underUwsm ? '!=' : '='} 0 ] || exit
read -r random </proc/sys/kernel/random/uuid || exit
unit=${shellWord(unitPrefix)}$part@\${random%%-*}.service
count=$((${environment.length} ${sessionNames.map((name) => `\${${name}:++1}`).join(' ')}))
${call} StartTransientUnit 'ssa(sv)a(sa(sv))' "$unit" fail ${properties.length + 4} \\
  ExecStartEx 'a(sasas)' 1 "$program" $(($# + 1)) "$program" "$@" 1 no-env-expand \\
  Description s "$name" WorkingDirectory s "$PWD" \\
  Environment as $count ${sessionNames.map((name) => `\${${name}:+"${name}=$${name}"}`).join(' ')} ${words(environment)} \\
  ${words(fixed)} 0 >/dev/null || exit
trap '' PIPE
printf '%s\\n' "$unit"
exit 0
`;
}

export function saveQuickLaunch({ paths }: Context, inputs: string, setting: AppSetting): void {
  const path = join(paths.runtime, scriptName);
  const text = scriptText(inputs, setting);
  try {
    if (readText(path) === text) return;
    makePrivateDir(paths.runtime);
    writeFileSync(`${path}.${process.pid}`, text, { mode: 0o600 });
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // It only saves time, and the app is running.
  }
}
