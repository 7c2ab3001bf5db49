# shellcheck shell=bash
# Debian 12's releases of the libraries that Debian 11 lacks, has only shared, or no longer mends.
# Makes a prefix of headers and static libraries that link against the toolchain's glibc 2.31.

# Debian's own archives of these C libraries use nothing newer, so they are taken as they are.
BINARY_BACKPORTS=(libcli11-dev libssl-dev libssl3 libtraceevent-dev libtraceevent1)

backports_dir() {
  cache_dir "backports-$1" "${BASH_SOURCE[0]}" "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"
}

# An apt-get whose lists and downloads stay in the current folder.
private_apt() {
  apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Acquire::Retries=3 \
    -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" -o "Dir::Cache=$PWD" \
    -o "Dir::State::Lists=$PWD/lists" -o Dir::State::Status=/dev/null \
    -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null "${@:2}"
}

download_backports() {
  mkdir -p lists/partial
  {
    apt_source_line bookworm
    apt_source_line bookworm | sed 's/^deb/deb-src/'
    echo "deb [signed-by=$DEBIAN_KEYRING] $DEBIAN_MIRROR-security bookworm-security main"
  } >sources.list
  private_apt "$1" update
  private_apt "$1" download "${BINARY_BACKPORTS[@]}"
  private_apt "$1" source fmtlib spdlog >/dev/null
}

# build_backport ARCHITECTURE PREFIX NAME SOURCES CMAKE-OPTION...
build_backport() {
  local architecture=$1 prefix=$2 name=$3 sources=$4
  cmake -S "$sources" -B "build-$name" -G Ninja -Wno-dev --log-level=ERROR "${@:5}" \
    -DCMAKE_TOOLCHAIN_FILE="$PACKAGING_DIR/toolchain.cmake" -DPACKAGE_BACKPORTS="$prefix" \
    -DPACKAGE_TOOLCHAIN="$(toolchain_dir "$architecture")" -DCMAKE_BUILD_TYPE=None \
    -DPACKAGE_TRIPLET="$(triplet_of "$architecture")" -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DCMAKE_INSTALL_PREFIX="$prefix/usr" >/dev/null
  cmake --build "build-$name" --target install >/dev/null
  install -D -m 644 "$sources/debian/copyright" "$prefix/usr/share/doc/lib$name-dev/copyright"
  printf '%s\t%s\n' "lib$name-dev" "$(dpkg-parsechangelog -l "$sources/debian/changelog" -S Version)" \
    >>"$prefix/versions"
}

make_backports() (
  local architecture=$1 prefix=$2 deb
  mkdir "$prefix/work"
  cd "$prefix/work" || exit
  download_backports "$architecture"
  for deb in *.deb; do
    dpkg-deb --extract "$deb" "$prefix"
    dpkg-deb --show "$deb" >>"$prefix/versions"
  done
  find "$prefix/usr/lib" -name '*.so*' -delete
  # Where the compiler would look by itself, had this been the sysroot.
  cp -a "$prefix/usr/include/$(triplet_of "$architecture")/." "$prefix/usr/include/"
  build_backport "$architecture" "$prefix" fmt fmtlib-*/ -DFMT_DOC=OFF -DFMT_TEST=OFF
  build_backport "$architecture" "$prefix" spdlog spdlog-*/ \
    -DSPDLOG_BUILD_EXAMPLE=OFF -DSPDLOG_FMT_EXTERNAL=ON
  rm -r "$prefix/work"
)

ensure_backports() {
  local folder
  folder=$(backports_dir "$1")
  make_once "$folder" "Debian 12's libraries for $1" make_backports "$1" "$folder"
}
