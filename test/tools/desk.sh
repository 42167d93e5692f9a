need_packages desktop-file-utils libglib2.0-bin zsh fish man-db sway python3-dbus python3-xdg debian-archive-keyring

# uwsm is packaged only in Debian 13's backports. It is Python and shell, so it runs on Debian 12 once unpacked.
install_uwsm() (
  set -e
  root=$PWD/.tools/uwsm
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk '$1 ~ /\/debian\/$/ && $2 ~ /^(bookworm|trixie|stable)$/ && !found++ { print $1 }')
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie-backports main" >sources.list
  apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work")
  "${apt[@]}" update
  "${apt[@]}" download uwsm
  dpkg-deb --extract uwsm_*.deb tree
  mkdir -p "$(dirname "$root")"
  mv tree "$root"
)
[ -d .tools/uwsm ] || install_uwsm >&2
