# The real bd, from conda-forge or else from its makers' npm package, and MariaDB for it to talk to.
need_packages mariadb-server

beads=0.62.0
if ! .tools/bin/bd version 2>/dev/null | grep -qF "version $beads "; then
  mkdir -p .tools/bin
  if bd version 2>/dev/null | grep -qF "version $beads "; then
    ln -sf "$(command -v bd)" .tools/bin/bd
  elif command -v micromamba >/dev/null; then
    echo "Installing: beads $beads" >&2
    micromamba create --quiet --yes --prefix "$PWD/.tools/beads" --override-channels --channel conda-forge "beads=$beads" >&2
    ln -sf ../beads/bin/bd .tools/bin/bd
  else
    echo "Installing: @beads/bd $beads, which downloads its makers' release" >&2
    # Its installer does nothing where CI is set.
    CI= npm install --prefix .tools/beads-npm --save-exact --no-audit --no-fund "@beads/bd@$beads" >&2 || true
    ln -sf ../beads-npm/node_modules/.bin/bd .tools/bin/bd
    .tools/bin/bd version >&2 || {
      echo "The Beads tests need bd $beads, and it could not be fetched. Put it or micromamba on PATH." >&2
      exit 1
    }
  fi
fi
