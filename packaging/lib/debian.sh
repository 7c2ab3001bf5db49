# shellcheck shell=bash
# Unpacks pieces of Debian into the user's cache, without root. Shared by the packages' toolchain
# and the virtual board's image. The caller defines say and die.

DEBIAN_MIRROR=${TEGRAPROF_DEBIAN_MIRROR:-http://deb.debian.org/debian}
DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# cache_dir NAME RECIPE...: a folder whose name changes with the files that say how it is made.
cache_dir() {
  local key
  key=$({ uname -m && cat "${BASH_SOURCE[0]}" "${@:2}"; } | sha256sum)
  echo "${XDG_CACHE_HOME:-$HOME/.cache}/tegraprof/$1/${key:0:16}"
}

# make_once FOLDER WHAT COMMAND...: fills the folder by the command, unless an earlier run has.
make_once() {
  local folder=$1 what=$2
  [[ ! -e $folder/complete ]] || return 0
  mkdir -p "${folder%/*}"
  (
    flock 9
    [[ ! -e $folder/complete ]] || exit 0
    say "making $what in $folder (once)"
    rm -rf "$folder"
    mkdir "$folder"
    "${@:3}"
    touch "$folder/complete"
  ) 9>"${folder%/*}/lock"
}

apt_source_line() { echo "deb [signed-by=$DEBIAN_KEYRING] $DEBIAN_MIRROR $1 main"; }

# extract_packages SUITE ARCHITECTURE TARGET PACKAGE...
# Unpacks them and their dependencies, and lists them in dpkg's database. No maintainer script runs,
# so this needs neither root nor an emulator.
extract_packages() {
  local suite=$1 architecture=$2 target=$3 IFS=,
  shift 3
  # shellcheck disable=SC2016  # The hooks' own shell expands these.
  local merge_usr='for d in bin sbin lib; do mkdir -p "$1/usr/$d"; ln -s "usr/$d" "$1/$d"; done' \
    record='mkdir -p "$1/var/lib/dpkg/info"; for deb in "$1"/var/cache/apt/archives/*.deb; do
      dpkg-deb --field "$deb"; printf "Status: install ok installed\n\n"
    done >"$1/var/lib/dpkg/status"'
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures="$architecture" \
    --aptopt='Acquire::Retries "3"' --setup-hook="$merge_usr" --extract-hook="$record" \
    --include="$*" "$suite" "$target" "$(apt_source_line "$suite")"
}

# An absolute link would lead the compiler out of the tree, to the host's own files.
make_links_relative() {
  local root=$1 link
  shift
  find "$@" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$root$(readlink "$link")")" "$link"
  done
}

# wrap_tools TREE PATH...: makes these programs run on the tree's C library, whatever the host has.
wrap_tools() {
  local libraries loader program magic keep_name=
  libraries=$1/usr/lib/$(uname -m)-linux-gnu
  loader=$(echo "$libraries"/ld-linux-*.so.?)
  # Debian 11's loader lacks this option, and its programs do without.
  # shellcheck disable=SC2016  # The wrapper expands it.
  if grep -qaF -e --argv0 "$loader"; then keep_name='--argv0 "$0"'; fi
  find "${@:2}" -type f -executable ! -name '*.so*' ! -name '*.elf' -print0 |
    while IFS= read -rd '' program; do
      IFS= read -rn 4 magic <"$program"
      [[ $magic == $'\x7fELF' ]] || continue
      mv "$program" "$program.elf"
      printf '#!/bin/sh\nexec %q --library-path %q %s %q "$@"\n' \
        "$loader" "$libraries" "$keep_name" "$program.elf" >"$program"
      chmod +x "$program"
    done
}
