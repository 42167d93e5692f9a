#!/usr/bin/env bash
# Usage: run.sh NAME [ARG...]. Builds lull, then bundles and runs bench/NAME.ts.
source "$(dirname "$0")/../scripts/prepare.sh"

name=$1
shift
need_packages git systemd dbus-user-session
if [ "$name" = fleet ] || [ "$name" = bench ]; then source test/tools/postgres.sh; fi
if [ "$name" = bench ]; then
  need_packages supervisor
  source test/tools/desk.sh
  [ -x .tools/pm2/node_modules/.bin/pm2 ] || npm install --prefix .tools/pm2 --no-save pm2@7 >&2
fi
[ "$name" != beads ] || source test/tools/beads.sh
# One level below the package's root, where src/self.ts expects a bundle to be.
node_modules/.bin/esbuild "bench/$name.ts" --bundle --platform=node --format=esm --packages=external \
  --log-level=warning --outfile=".tools/$name.mjs"
exec node ".tools/$name.mjs" "$@"
