# shellcheck shell=bash
# Builds what is laid over the image: the kernel modules and the project's arm64 programs.

build_modules() {
  local image=$1 work=$BUILD_DIR/module key
  key=$(cd "$BOARD_DIR/module" && find . -type f -exec sha256sum {} + | sort | sha256sum)
  [[ ! -e $work/key || $(<"$work/key") != "$key" ]] || return 0
  # Kbuild writes beside the sources, so it gets a copy.
  rm -rf "$work"
  cp -r "$BOARD_DIR/module" "$work"
  local headers=("$image"/sysroot/usr/src/linux-headers-*-arm64)
  PATH=$image/tools/usr/bin:$PATH make -s -j"$(nproc)" -C "${headers[0]}" M="$work" ARCH=arm64 \
    CROSS_COMPILE=aarch64-linux-gnu- CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=-g0 modules
  echo "$key" >"$work/key"
}

build_programs() {
  local image=$1
  if [[ ! -e $BUILD_DIR/build.ninja ]]; then
    cmake -S "$REPO_DIR" -B "$BUILD_DIR" -G Ninja --log-level=WARNING \
      -DCMAKE_TOOLCHAIN_FILE="$BOARD_DIR/aarch64.cmake" -DBOARD_IMAGE="$image" \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/usr \
      -DTEGRAPROF_COLLECTOR=OFF -DTEGRAPROF_TESTS=OFF -DTEGRAPROF_STANDINS=ON
  fi
  cmake --build "$BUILD_DIR" --parallel "$(nproc)"
  rm -rf "$STAGE_DIR"
  DESTDIR=$STAGE_DIR cmake --install "$BUILD_DIR" >/dev/null
  DESTDIR=$STAGE_DIR cmake --install "$BUILD_DIR" --component standins >/dev/null
}

is_built_for() { [[ -e $BUILD_DIR/image && $(<"$BUILD_DIR/image") == "$1" ]]; }

build_all() {
  require cmake make ninja pkg-config
  ensure_image
  local image
  image=$(image_dir)
  if ! is_built_for "$image"; then
    rm -rf "$BUILD_DIR"
    mkdir -p "$BUILD_DIR"
    echo "$image" >"$BUILD_DIR/image"
  fi
  build_modules "$image"
  build_programs "$image"
}
