#!/bin/sh
# Installs or upgrades lull for this user. In a checkout it builds first, if it must. src/install/prefix.ts does the rest.
set -eu
root=$(dirname -- "$(readlink -f -- "$0")")

fail() {
  printf 'install.sh: %s\n' "$2" >&2
  exit "$1"
}

dry_run='' uninstall='' is_value=''
for word; do
  [ -z "$is_value" ] || { is_value='' && continue; }
  case $word in
  --prefix) is_value=yes ;;
  --dry-run) dry_run=yes ;;
  --uninstall) uninstall=yes ;;
  --prefix=* | --force | --json) ;;
  -h | --help)
    cat <<'USAGE'
Usage: install.sh [--prefix DIR] [--dry-run] [--force] [--uninstall] [--json]

Installs or upgrades lull for this user. It needs no root, and starts nothing.

  --prefix DIR  where bin/lull and lib/lull go (default: where they went last, or ~/.local)
  --dry-run     show what would change, and change nothing
  --force       replace units and entries that you edited too, and save a copy of each
  --uninstall   remove lull, and keep lull.ini and your data
  --json        print one JSON value
USAGE
    exit
    ;;
  *) fail 2 "unknown option $word. See install.sh --help." ;;
  esac
done

node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a > 20 || (a === 20 && b >= 19) ? 0 : 1)' 2>/dev/null ||
  fail 1 'lull needs Node 20.19 or later on PATH. Install it, or activate it with nvm or mise, and run this again.'

for program in git perl; do
  command -v $program >/dev/null || fail 1 "lull needs $program on PATH. Install it, and run this again."
done

needs_build() {
  [ -d src ] || return 1
  [ ! -f dist/lull.cjs ] || [ ! -d node_modules ] || [ -n "$(find src package.json -type f -newer dist/lull.cjs)" ]
}

# The addon is compiled for one major version of Node.
sqlite_loads() {
  node -e 'new (require("better-sqlite3"))(":memory:")' 2>/dev/null
}

if (cd "$root" && needs_build); then
  installed=$HOME/.local/lib/lull/dist/lull.cjs
  [ -z "$uninstall" ] || [ ! -f "$installed" ] || exec node "$installed" install-sh "$@"
  [ -z "$dry_run" ] || {
    echo "Would first build the checkout (npm ci, npm run build). Once it is built, a dry run lists each file." >&2
    exit
  }
  echo 'Building lull. SQLite takes a minute or two where it has to be compiled.' >&2
  (cd "$root" && { npm ls --include=dev >/dev/null 2>&1 || npm ci --include=dev; } && npm run --silent build) >&2 ||
    fail 1 'the build failed, and nothing was installed. Compiling SQLite needs python3, make and g++.'
fi
if [ -z "$dry_run$uninstall" ] && [ -d "$root/src" ] && ! (cd "$root" && sqlite_loads); then
  echo 'Compiling SQLite for this Node.' >&2
  (cd "$root" && npm rebuild better-sqlite3) >&2 || fail 1 'SQLite did not compile. It needs python3, make and g++.'
fi

exec node "$root/dist/lull.cjs" install-sh "$@"
