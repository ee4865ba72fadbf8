#!/usr/bin/env bash
# Builds and tests the last commit in a fresh Debian SUITE (trixie), kept in build/debian.
source tools/dev/common.sh

suite=${1:-trixie}
root=$PWD/build/debian/$suite
need debootstrap
if [[ ! -d $root/src ]]; then
  mkdir -p "$root"
  as_root debootstrap --variant=minbase "$suite" "$root" >/dev/null
  as_root cp /etc/hosts /etc/resolv.conf "$root/etc/"
  # Installing a package there must start no daemon.
  printf '#!/bin/sh\nexit 101\n' | as_root install /dev/stdin "$root/usr/sbin/policy-rc.d"
fi
need_node_modules fixtures
as_root mkdir -p "$root/src/fixtures" "$root/host"
as_root find "$root/src" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
git archive HEAD | as_root tar -x -C "$root/src"
as_root cp -a fixtures/node_modules "$root/src/fixtures/"

# The examples' baselines are of Debian 12's programs, and the other two files need a browser
# and the packaging tools.
inside() {
  source tools/dev/common.sh
  need nodejs
  need_list examples test test-field test-sandbox test-show
  build_release retake probes unit_tests
  ctest --test-dir build -j "$(nproc)" --output-on-failure
  "$PYTHON" -m pytest -q -n "$(nproc)" --ignore=tests/e2e/test_{examples,html_report,install}.py
}

# The kernel forbids user namespaces in a chroot, so the folder becomes the root of a mount namespace.
# shellcheck disable=SC2016 # The inner shell expands them.
as_root unshare --mount --propagation private bash -ec '
  mount --bind "$1" "$1" && cd "$1"
  mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
  pivot_root . host && umount -l /host && cd /src
  exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/bin:/usr/sbin bash -c "$2; inside"
' - "$root" "$(declare -f inside)"
