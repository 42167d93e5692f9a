#!/bin/sh
# Keeps a throwaway `systemd --user` alive until stdin closes, then removes every trace of it.
# Called by src/demo/throwaway-manager.ts, whose death closes stdin too.
mode=$1 place=$2 systemd=$3 home=$4 runtime=$5 log=$6 remove=$7
set -- env -i HOME="$home" XDG_RUNTIME_DIR="$runtime" PATH=/usr/bin:/bin LANG=C.UTF-8 "$systemd" --user

in_own_namespaces() {
  # systemd runs as a user manager only at the root of a cgroup2 tree, on what looks like a systemd boot.
  mkdir -p "$place" /run/systemd && sh -ec '
    echo $$ >"$0/cgroup.procs"
    exec unshare --cgroup --mount --propagation private sh -ec "
      mount -t tmpfs tmpfs /run/systemd && mkdir /run/systemd/system
      mount -t cgroup2 cgroup2 /sys/fs/cgroup
      exec \"\$@\"" sh "$@"' "$place" "$@"
}

under_own_manager() {
  systemd-run --user --quiet --scope --collect --unit "$place" --property Delegate=yes "$@"
}

{
  if [ "$mode" = nested ]; then under_own_manager "$@"; else in_own_namespaces "$@"; fi
  echo "throwaway manager exited with $?"
} </dev/null >>"$log" 2>&1 &

read -r _

if [ "$mode" = nested ]; then
  systemctl --user kill --signal KILL "$place.scope"
  systemctl --user stop "$place.scope"
else
  tries=500
  while [ -d "$place" ] && [ $((tries -= 1)) -gt 0 ]; do
    echo 1 >"$place/cgroup.kill" || find "$place" -name cgroup.procs -exec cat {} + | xargs -r kill -KILL
    find "$place" -depth -type d -exec rmdir {} + || sleep 0.02
  done
fi 2>/dev/null
wait
[ -z "$remove" ] || { chmod -R u+rwX "$remove"; rm -rf "$remove"; }
