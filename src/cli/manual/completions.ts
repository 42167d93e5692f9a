// Each script finds the deepest command among the words typed, and offers what that command takes. None runs lull.
import type { Command } from 'commander';
import { shellWord } from '../../base/text.ts';
import { commandPages } from './commands.ts';

type Offer = [word: string, description: string];

/** What may follow each command, and each option that takes a value. With nothing to offer, a shell offers files. */
function offersOf(program: Command): Map<string, Offer[]> {
  const choices = (words: string[] = []): Offer[] => words.map((word) => [word, '']);
  return new Map(
    commandPages(program).flatMap(({ path, command, subcommands, options }): [string, Offer[]][] => [
      [
        path,
        [
          ...subcommands.map((each): Offer => [each.name(), each.description()]),
          ...command.registeredArguments.flatMap(({ argChoices }) => choices(argChoices)),
          ...options.flatMap(({ long, description }): Offer[] => (long ? [[long, description]] : [])),
        ],
      ],
      ...options
        .filter(({ required }) => required)
        .map(({ long, argChoices }): [string, Offer[]] => [`${path} ${long}`, choices(argChoices)]),
    ]),
  );
}

/** The function `_lull_offers PLACE` for bash and zsh, which sets `offers`, or fails if there is no such place. */
function offersFunction(program: Command, spell: (offer: Offer) => string): string {
  const cases = [...offersOf(program)].map(
    ([place, offers]) => `  ${shellWord(place)}) offers=(${offers.map(spell).map(shellWord).join(' ')}) ;;`,
  );
  return `_lull_offers() {\n  case $1 in\n${cases.join('\n')}\n  *) return 1 ;;\n  esac\n}`;
}

function bash(program: Command): string {
  return `${offersFunction(program, ([word]) => word)}

_lull() {
  local place=lull current=\${COMP_WORDS[COMP_CWORD]} word offers
  COMPREPLY=()
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -- ]] && return
    [[ $word != -* ]] && _lull_offers "$place $word" && place+=" $word"
  done
  _lull_offers "$place \${COMP_WORDS[COMP_CWORD-1]}" || _lull_offers "$place"
  for word in "\${offers[@]}"; do
    [[ $word == "$current"* && ($word != -* || -n $current) ]] && COMPREPLY+=("$word")
  done
  return 0
}

complete -o default -F _lull lull
`;
}

function zsh(program: Command): string {
  return `#compdef lull

${offersFunction(program, ([word, description]) => (description ? `${word}:${description}` : word))}

_lull() {
  local place=lull word
  local -a offers
  for word in "\${(@)words[2,CURRENT-1]}"; do
    [[ $word == -- ]] && { _files; return }
    [[ $word != -* ]] && _lull_offers "$place $word" && place+=" $word"
  done
  _lull_offers "$place $words[CURRENT-1]" || _lull_offers "$place"
  [[ $PREFIX == -* ]] || offers=("\${(@)offers:#-*}")
  _describe lull offers || _files
}

if [[ $funcstack[1] == _lull ]]; then _lull "$@"; else compdef _lull lull; fi
`;
}

function fish(program: Command): string {
  const quote = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const cases = [...offersOf(program)].map(
    ([place, offers]) => `    case ${quote(place)}\n      printf '%s\\t%s\\n' ${offers.flat().map(quote).join(' ')}`,
  );
  return `function __lull_offers
  switch $argv[1]
${cases.join('\n')}
    case '*'
      return 1
  end
end

function __lull_complete
  set -l place lull
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  contains -- -- $words; and return 1
  for word in $words[2..]
    not string match -q -- '-*' $word; and __lull_offers "$place $word" >/dev/null; and set place "$place $word"
  end
  set -l offers (__lull_offers "$place $words[-1]"; or __lull_offers $place)
  string match -er -- (string match -q -- '-*' "$current"; and echo '^-'; or echo '^\\w') $offers
end

complete -c lull -f -n '__lull_complete >/dev/null' -a '(__lull_complete)'
`;
}

export const completions = { bash, zsh, fish };
