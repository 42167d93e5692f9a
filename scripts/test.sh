#!/usr/bin/env bash
# `npm test`: installs what the tests need, builds, and runs them. Arguments go to vitest.
source "$(dirname "$0")/prepare.sh"

need_packages git systemd dbus-user-session
# Each of these installs one area's programs: Debian packages, or others under .tools/.
for script in test/tools/*.sh; do source "$script"; done
exec node_modules/.bin/vitest run "$@"
