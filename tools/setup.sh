# shellcheck shell=bash
# Sourced by the scripts beside it. Each need_* function installs what is missing, or says what to install.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

readonly TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/chirpless/env
readonly WASM=wasm32-unknown-unknown
readonly WINDOWS=x86_64-pc-windows-msvc
readonly CONDA_RUST=1.96.0
readonly TRUNK=0.21.14

step() { printf '\n== %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Runs a command with the browser build's tools. They may hold a second Rust, so it has a build folder of its own.
web() { PATH=$TOOLS/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/web "$@"; }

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

have_target() { [ -d "$(web rustc --print target-libdir --target "$1")" ]; }

need_target() {
  have_target "$1" && return
  have rustup && rustup target add "$1" 2>/dev/null && have_target "$1" && return
  have micromamba ||
    fail "Rust lacks its $1 target. Get \`rustup target add $1\` to work, or install micromamba, then try again"
  conda_install rust=$CONDA_RUST rust-std-$WASM=$CONDA_RUST rust-std-$WINDOWS=$CONDA_RUST
}

need_actionlint() { web have actionlint || conda_install actionlint; }

need_python_checkers() { [ -x "$TOOLS/python/bin/mypy" ] || conda_install_into "$TOOLS/python" ruff mypy numpy; }

need_web_tools() {
  need_rust
  need_target $WASM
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

# Debian's package is unpacked and not installed, which would start a service that goes online.
need_boinc() {
  [ "$(uname)" = Linux ] || return 0
  export CHIRPLESS_REQUIRE_BOINC=1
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
  export CHIRPLESS_REQUIRE_SCHEDULERS=1
  PATH=$PATH:/usr/sbin:/sbin:$TOOLS/htcondor/bin
  { have slurmctld && have slurmd && have sbatch && have ip; } || debian_install slurmctld slurmd slurm-client iproute2
  have condor_submit || conda_install_into "$TOOLS/htcondor" htcondor-utils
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

# Firefox has no software adapter of its own.
need_firefox() {
  need_software_gpu
  [ -z "${FIREFOX:-}" ] || return 0
  have firefox-esr || debian_install firefox-esr
  FIREFOX=$(command -v firefox-esr)
  export FIREFOX
}

need_book_tools() {
  have sphinx-build || debian_install python3-sphinx
  web have mdbook || conda_install mdbook
  MDBOOK=$(PATH=$TOOLS/bin:$PATH command -v mdbook)
  export MDBOOK
}
