# shellcheck shell=bash
# Makes the cached image. Its key is the hash of this file, so whatever may change often belongs
# in rootfs/, which is laid over the image at each boot.
#
#   sysroot/    Debian 12 for arm64, with the -dev packages and kernel headers
#   tools/      Debian 12's cross compiler, protoc and kbuild, for this machine
#   root.img    the sysroot without its development files, as the guest's disk
#   initramfs/  busybox and the modules that reach that disk
#   kernel

GUEST_PACKAGES=(
  base-files bash busybox-static coreutils dash dbus diffutils findutils grep gzip kmod libc-bin
  libpam-modules linux-image-arm64 mawk mount ncurses-base openssh-server procps sed sudo systemd
  tar util-linux
)
DEVELOPMENT_PACKAGES=(
  libboost-dev libc6-dev libcli11-dev libfmt-dev libprotobuf-dev libspdlog-dev libsqlite3-dev
  libsystemd-dev libtraceevent-dev libzstd-dev linux-headers-arm64 nlohmann-json3-dev zlib1g-dev
)
BOOT_MODULES=(virtio_mmio virtio_blk virtio_net crc32c_generic ext4 overlay)

image_dir() {
  local key
  key=$({ uname -m && cat "$BOARD_DIR/lib/image.sh"; } | sha256sum)
  echo "${XDG_CACHE_HOME:-$HOME/.cache}/tegraprof/board/${key:0:16}"
}

# Unpacks packages and their dependencies. No maintainer script runs, so this needs neither root
# nor an emulator.
extract_packages() {
  local architecture=$1 target=$2 IFS=,
  shift 2
  local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  local mirror=${TEGRAPROF_DEBIAN_MIRROR:-http://deb.debian.org/debian}
  # shellcheck disable=SC2016  # The hook's own shell expands these.
  local merge_usr='for d in bin sbin lib; do mkdir -p "$1/usr/$d"; ln -s "usr/$d" "$1/$d"; done'
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures="$architecture" \
    --aptopt='Acquire::Retries "3"' --setup-hook="$merge_usr" --include="$*" \
    bookworm "$target" "deb [signed-by=$keyring] $mirror bookworm main"
}

# An absolute link would lead the compiler out of the tree, to the host's own files.
make_links_relative() {
  local root=$1 link
  shift
  find "$@" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$root$(readlink "$link")")" "$link"
  done
}

# Makes each tool run on Debian 12's C library, whatever the host has.
wrap_tools() {
  local tools=$1 loader program magic
  loader=$(echo "$tools/usr/lib/$(uname -m)-linux-gnu"/ld-linux-*.so.?)
  find "$tools"/usr/bin/{aarch64-linux-gnu-*,protoc} "$tools"/usr/lib/{gcc*,linux-kbuild-*} \
    -type f -executable ! -name '*.so*' ! -name '*.elf' -print0 |
    while IFS= read -rd '' program; do
      IFS= read -rn 4 magic <"$program"
      [[ $magic == $'\x7fELF' ]] || continue
      mv "$program" "$program.elf"
      # shellcheck disable=SC2016  # The wrapper expands these.
      printf '#!/bin/sh\nexec %q --library-path %q --argv0 "$0" %q "$@"\n' \
        "$loader" "${loader%/*}" "$program.elf" >"$program"
      chmod +x "$program"
    done
}

# A newer host's cross compiler would link against symbols that the guest's libraries lack.
make_tools() {
  local tools=$1/tools architecture compiler=g++-12-aarch64-linux-gnu
  architecture=$(dpkg --print-architecture)
  [[ $architecture != arm64 ]] || compiler=g++-12
  extract_packages "$architecture" "$tools" "$compiler" linux-kbuild-6.1 protobuf-compiler
  make_links_relative "$tools" "$tools/usr/lib"
  # This linker script names absolute paths. Without it the linker finds the sysroot's.
  rm -f "$tools"/usr/aarch64-linux-gnu/lib/libc.{so,a}
  wrap_tools "$tools"
}

make_sysroot() {
  local image=$1 sysroot=$1/sysroot
  extract_packages arm64 "$sysroot" "${GUEST_PACKAGES[@]}" "${DEVELOPMENT_PACKAGES[@]}"
  make_links_relative "$sysroot" "$sysroot/usr/lib/aarch64-linux-gnu"
  ln -s mawk "$sysroot/usr/bin/awk"
  mv "$sysroot"/boot/vmlinuz-* "$image/kernel"

  # The kernel headers expect to be installed in /usr/src, beside kbuild programs that run here.
  rm -r "$sysroot/usr/lib/linux-kbuild-6.1"
  ln -s ../../../tools/usr/lib/linux-kbuild-6.1 "$sysroot/usr/lib/"
  sed -i "s|/usr/src/|$sysroot/usr/src/|" "$sysroot"/usr/src/linux-headers-*-arm64/Makefile
}

make_initramfs_tree() {
  local sysroot=$1/sysroot tree=$1/initramfs release module
  release=$(basename "$sysroot"/usr/lib/modules/*)
  mkdir -p "$tree"/{bin,modules}
  cp "$sysroot/usr/bin/busybox" "$tree/bin/"
  depmod --basedir "$sysroot" "$release"
  modprobe --config /dev/null --dirname "$sysroot" --set-version "$release" --show-depends \
    --all "${BOOT_MODULES[@]}" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      cp "$module" "$tree/modules/"
      basename "$module" >>"$tree/modules/order"
    done
  rm -r "$sysroot/usr/lib/modules/$release/kernel"
}

make_disk() {
  local image=$1 tree=$1/disk
  cp -al "$image/sysroot" "$tree"
  rm -rf "$tree"/usr/{include,src,lib/gcc,lib/modules/*,share/{doc,locale,man}} \
    "$tree"/usr/lib/aarch64-linux-gnu/*.a "$tree"/etc/{passwd,group,hostname,resolv.conf}
  # An ordinary user's tar drops these modes, and fakeroot records that user's files as root's.
  chmod 1777 "$tree"/{tmp,var/tmp}
  chmod u+s "$tree/usr/bin/sudo"
  fakeroot mke2fs -q -t ext4 -O ^has_journal -d "$tree" "$image/root.img" 1G >/dev/null
  rm -r "$tree"
}

ensure_image() {
  local image
  image=$(image_dir)
  [[ ! -e $image/complete ]] || return 0
  require depmod dpkg fakeroot flock mke2fs mmdebstrap
  mkdir -p "${image%/*}"
  (
    flock 9
    [[ ! -e $image/complete ]] || exit 0
    say "making the image in $image (once; downloads about 300 MB)"
    rm -rf "$image"
    mkdir "$image"
    make_tools "$image"
    make_sysroot "$image"
    make_initramfs_tree "$image"
    make_disk "$image"
    touch "$image/complete"
  ) 9>"${image%/*}/lock"
}
