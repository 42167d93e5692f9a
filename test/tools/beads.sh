# The real bd, from conda-forge, and MariaDB for it to talk to.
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
    echo "The Beads tests need bd $beads. Put it on PATH, or install micromamba" \
      "(https://mamba.readthedocs.io) so that it can be fetched from conda-forge. Then run this again." >&2
    exit 1
  fi
fi
