#!/usr/bin/env bash
# `npm run demo`: installs what the demo needs, builds, and runs it.
source "$(dirname "$0")/prepare.sh"

# A person's own machine gets no package unasked: there, the demo names what is missing.
[ "$(id -u)" != 0 ] || need_packages git systemd dbus-user-session
exec node dist/lull.cjs demo "$@"
