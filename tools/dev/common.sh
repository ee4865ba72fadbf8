#!/usr/bin/env bash
# What the commands of ./dev share. They run from the top of the checkout.
set -euo pipefail

# The distribution's interpreter, which sees the distribution's modules.
export PYTHON=/usr/bin/python3
export PYTHONDONTWRITEBYTECODE=1
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

# need PACKAGE...: installs those that are missing.
need() {
  local installed package missing=()
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing: ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
}

# need_list NAME...: installs what tools/packages/NAME.txt lists.
need_list() {
  local name packages=()
  for name in "$@"; do
    mapfile -t -O "${#packages[@]}" packages < <(grep -v '^#' "tools/packages/$name.txt")
  done
  need "${packages[@]}"
}

# need_node_modules FOLDER: installs what FOLDER/package.json names, and node where there is none.
need_node_modules() {
  command -v npm >/dev/null || need nodejs npm
  [[ $1/node_modules/.package-lock.json -nt $1/package.json ]] ||
    (cd "$1" && npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts)
}

need_examples() {
  need_list examples
  need_node_modules fixtures
}

need_clang_sanitizers() {
  need clang
  need "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev" 2>/dev/null || true # Else part of clang.
}

# configure FOLDER CMAKE_OPTION...
configure() {
  local folder=$1
  shift
  [[ -f $folder/build.ninja ]] ||
    cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER_LAUNCHER=ccache \
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "$@" >/dev/null
}

# The optimized build. Unity files make it several times faster to compile from nothing.
build_release() {
  need_list build
  configure build -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32
  ninja -C build -j "$(nproc)" "$@"
}

# sources GLOB...: the project's files, committed or not.
sources() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}
