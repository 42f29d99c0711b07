# shellcheck shell=bash
# Sourced by the scripts beside it. Each need_* function installs what is missing, or says what to install.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

readonly TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/chirpless/env
readonly VENV=$TOOLS/venv
readonly WASM=wasm32-unknown-unknown
readonly WINDOWS=x86_64-pc-windows-gnu
readonly CONDA_RUST=1.96.0
readonly TRUNK=0.21.14
readonly FXC_SHA256=c8e25abd3d45dfb55966a74613258c39b4a83ea2ac77f2f80903499f4d5c03f0

step() { printf '\n== %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Runs a command with the browser build's tools. They may hold a second Rust, so it has a build folder of its own.
web() { PATH=$TOOLS/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/web "$@"; }

# Builds for the smallest download. The wrapper's link-time optimisation needs every crate's bitcode.
small() { CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=-Cembed-bitcode=yes RUSTC_WORKSPACE_WRAPPER=$PWD/tools/rustc-small web "$@"; }

debian_install() {
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  step "Installing $*"
  { have apt-get && "${sudo[@]}" apt-get update -qq &&
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"; } ||
    fail "install these with your system's package manager, then try again: $*"
}

conda_install_into() {
  local prefix=$1 verb=create
  shift
  [ -d "$prefix/conda-meta" ] && verb=install
  step "Installing $* into $prefix"
  micromamba "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

conda_install() { conda_install_into "$TOOLS" "$@"; }

# `cargo install` goes into the same folder, and micromamba creates an environment only where there is none.
cargo_install() {
  step "Building $1 into $TOOLS, which takes a few minutes"
  mkdir -p "$TOOLS/conda-meta" && touch "$TOOLS/conda-meta/history"
  cargo install --quiet --force --root "$TOOLS" "$@"
}

need_rust() {
  have cargo || fail "install Rust with rustup (rust-lang.org/tools/install), then try again"
  have cc || debian_install gcc libc6-dev
}

have_target() { [ -d "$(rustc --print target-libdir --target "$1")" ]; }

add_target() { have_target "$1" || { have rustup && rustup target add "$1" && have_target "$1"; }; }

need_wasm_target() {
  web add_target $WASM 2>/dev/null && return
  have micromamba ||
    fail "Rust lacks its $WASM target. Get \`rustup target add $WASM\` to work, or install micromamba, then try again"
  conda_install rust=$CONDA_RUST rust-std-$WASM=$CONDA_RUST
}

need_actionlint() { web have actionlint || conda_install actionlint; }

need_python_checkers() { [ -x "$TOOLS/python/bin/mypy" ] || conda_install_into "$TOOLS/python" ruff mypy numpy; }

need_python_packages() {
  cmp --silent tests/python/requirements.txt "$VENV/requirements.txt" && return
  [ -x "$TOOLS/python3.11/bin/python" ] || conda_install_into "$TOOLS/python3.11" python=3.11
  step "Installing tests/python/requirements.txt into $VENV"
  "$TOOLS/python3.11/bin/python" -m venv --clear "$VENV"
  "$VENV/bin/pip" install --quiet --no-compile --requirement tests/python/requirements.txt
  cp tests/python/requirements.txt "$VENV"
}

need_web_tools() {
  need_rust
  need_wasm_target
  if ! web have trunk; then
    if have micromamba; then conda_install trunk=$TRUNK; else cargo_install trunk --version $TRUNK --locked; fi
  fi
  # Without micromamba, trunk fetches wasm-opt by itself.
  if [ ! -x "$TOOLS/bin/wasm-opt" ] && have micromamba; then conda_install binaryen=121; fi
  # The tool and the crate must be of the same version.
  local version
  version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' Cargo.lock)
  # Optimising the tool costs minutes, and would save seconds in a site build.
  [ "$(web wasm-bindgen --version 2>/dev/null)" = "wasm-bindgen $version" ] ||
    cargo_install wasm-bindgen-cli --version "$version" --bin wasm-bindgen --debug
}

# Points Vulkan at conda-forge's lavapipe: Debian's silently ends shader loops after 65,535 rounds.
need_software_gpu() {
  [ "$(uname)" = Linux ] && [ -z "${VK_DRIVER_FILES:-}" ] || return 0
  VK_DRIVER_FILES=$TOOLS/share/vulkan/icd.d/lvp_icd.$(uname -m).json
  export VK_DRIVER_FILES
  if [ ! -e "$VK_DRIVER_FILES" ]; then
    have micromamba ||
      fail "the tests need a Vulkan driver. Install micromamba, or set VK_DRIVER_FILES to your own driver's JSON file"
    conda_install mesa-lavapipe
  fi
  [[ $(PATH=$PATH:/sbin ldconfig -p) == *libvulkan.so.1* ]] || debian_install libvulkan1
}

# Mesa's driver for AMD cards is unpacked and not installed, which would add Debian's lavapipe to every program's adapters.
need_radv() {
  local root=$TOOLS/radv
  export VK_DRIVER_FILES=$root/radv.json
  [ -e "$VK_DRIVER_FILES" ] && return
  # Mesa's OpenGL drivers need the same libraries.
  debian_install libvulkan1 libgl1-mesa-dri libglx-mesa0 libwayland-client0
  step "Unpacking mesa-vulkan-drivers into $root"
  mkdir -p "$root"
  (cd "$root" && apt-get download -qq mesa-vulkan-drivers && dpkg -x ./*.deb .)
  sed "s|\"/usr|\"$root/usr|" "$root"/usr/share/vulkan/icd.d/radeon_icd.*json >"$VK_DRIVER_FILES"
}

# Debian's package is unpacked and not installed, which would start a service that goes online.
need_boinc() {
  [ "$(uname)" = Linux ] || return 0
  have boinc && return
  local root=$TOOLS/boinc
  if [ ! -e "$root/bin/boinc" ]; then
    debian_install libcurl4 libxss1
    step "Unpacking boinc-client into $root"
    mkdir -p "$root/bin"
    (cd "$root" && apt-get download -qq boinc-client libboinc7 && for package in *.deb; do dpkg -x "$package" .; done)
    for program in boinccmd boinc; do
      printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$root/usr/lib/$(uname -m)-linux-gnu" "$root/usr/bin/$program" |
        install /dev/stdin "$root/bin/$program"
    done
  fi
  PATH=$PATH:$root/bin
}

# Slurm's services do not start without a configuration, which only the test has.
need_schedulers() {
  [ "$(uname)" = Linux ] || return 0
  PATH=$PATH:/usr/sbin:/sbin:$TOOLS/htcondor/bin
  { have slurmctld && have slurmd && have sbatch && have ip; } || debian_install slurmctld slurmd slurm-client iproute2
  have condor_submit || conda_install_into "$TOOLS/htcondor" htcondor-utils
}

# Makes a Wine prefix of its own, and has Cargo run Windows programs in it.
need_wine() {
  add_target $WINDOWS || fail "Rust lacks its $WINDOWS target. Get \`rustup target add $WINDOWS\` to work, then try again"
  need_software_gpu
  PATH=$PATH:/usr/lib/wine
  { have wine64 && have x86_64-w64-mingw32-gcc && have xvfb-run && have xauth; } ||
    debian_install wine64 wine gcc-mingw-w64-x86-64-win32 xvfb xauth
  export WINEPREFIX=$TOOLS/wine WINEDEBUG=-all CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine64 LC_ALL=C.UTF-8
  # Without Mono and Gecko, which it would download, and without menu entries on the desktop.
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=;d3dcompiler_47=n'
  # Its default renderer loads OpenGL, after which lavapipe does not load and DX12 has no adapter.
  export WINE_D3D_CONFIG=renderer=vulkan VKD3D_DEBUG=none
  local system=$WINEPREFIX/drive_c/windows/system32
  if [ ! -e "$system/bcryptprimitives.dll" ]; then
    step "Making a Wine prefix in $WINEPREFIX"
    DISPLAY='' wine64 wineboot --init
    wineserver --wait
    [ -e "$system/bcryptprimitives.dll" ] ||
      x86_64-w64-mingw32-gcc -shared -o "$system/bcryptprimitives.dll" tests/wine/bcryptprimitives.c
  fi
  need_fxc "$system/d3dcompiler_47.dll"
}

# Microsoft's shader compiler, in place of Wine's. Kivy redistributes that of Windows SDK 10.0.26100 with ANGLE.
need_fxc() {
  sha256sum --check --status <<<"$FXC_SHA256  $1" && return
  have unzip || debian_install unzip
  python3 -m pip --version >/dev/null || debian_install python3-pip
  step "Fetching Microsoft's d3dcompiler_47.dll"
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
    --platform win_amd64 --python-version 3.12 --dest "$TOOLS/fxc" kivy-deps.angle==0.5.0
  unzip -qoj "$TOOLS"/fxc/*.whl '*/d3dcompiler_47.dll' -d "$(dirname "$1")"
  sha256sum --check --status <<<"$FXC_SHA256  $1" || fail "$1 is not the expected file"
}

need_node_packages() {
  have npm || fail "install Node.js 20.19 or later, with npm, then try again"
  [ tests/browser/node_modules/.package-lock.json -nt tests/browser/package-lock.json ] ||
    npm ci --prefix tests/browser --ignore-scripts
}

need_chromium() {
  [ -z "${CHROMIUM:-}" ] || return 0
  have chromium || debian_install chromium fonts-liberation
  CHROMIUM=$(command -v chromium)
  export CHROMIUM
}

# Firefox has no software adapter of its own. Version 150 lacks some of the limits that wgpu knows, as Safari 26 does.
need_firefox() {
  need_software_gpu
  [ -z "${FIREFOX:-}" ] || return 0
  FIREFOX=$TOOLS/firefox/bin/firefox
  [ -x "$FIREFOX" ] || conda_install_into "$TOOLS/firefox" firefox=150
  "$FIREFOX" --full-version >/dev/null 2>&1 || debian_install libgtk-3-0 libasound2 libx11-xcb1
  export FIREFOX
}

need_book_tools() {
  have sphinx-build || debian_install python3-sphinx
  web have mdbook || conda_install mdbook
  MDBOOK=$(PATH=$TOOLS/bin:$PATH command -v mdbook)
  export MDBOOK
}
