#!/usr/bin/env bash
# Sourced by test.sh and demo.sh: installs the npm packages if they are missing or out of date, and builds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [ ! node_modules/.package-lock.json -nt package-lock.json ]; then
  echo "Installing npm packages. SQLite takes a minute or two where it has to be compiled." >&2
  npm ci >&2
fi
node scripts/build.mjs

# Installs the Debian packages that are missing, as root or through sudo; elsewhere it names them.
need_packages() {
  local missing=() package
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these are taken to be installed: $*" >&2
    return
  fi
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing: ${missing[*]}" >&2
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
