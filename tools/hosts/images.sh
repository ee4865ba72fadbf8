#!/usr/bin/env bash
# Makes the kernels and disks of `./dev hosts` from Debian's packages, once, in build/hosts.
# Packages are only unpacked, so nothing of another architecture has to run here.

hosts=$PWD/build/hosts

# unpack FOLDER ARCHITECTURE SUITE PACKAGE...: with all that they depend on.
unpack() {
  local folder=$hosts/$1 architecture=$2 suite=$3 sources=()
  shift 3
  [[ ! -d $folder ]] || return 0
  echo "unpacking $suite's packages for $architecture into $folder" >&2
  mkdir -p "$hosts"
  as_root rm -rf "$folder.part"
  # Its security updates have ended.
  [[ $suite != bullseye ]] || sources=("deb http://deb.debian.org/debian bullseye main")
  # shellcheck disable=SC2016 # The hook's shell expands them.
  as_root mmdebstrap --quiet --variant=extract --architectures="$architecture" --skip=check/qemu \
    --include="$(IFS=, && echo "$*")" \
    --setup-hook='for d in bin sbin lib lib64; do mkdir -p "$1/usr/$d"; ln -s "usr/$d" "$1/$d"; done' \
    "$suite" "$folder.part" "${sources[@]}"
  as_root mv "$folder.part" "$folder"
}

listed() { grep -v '^#' "tools/packages/$1.txt"; }

# What the packages' own scripts would have done, as far as the examples need it.
set_system_up() {
  local root=$1 link
  as_root mkdir -p "$root/payload" "$root/home/tester"
  as_root cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
  as_root cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
  as_root cp "$root/usr/share/libc-bin/nsswitch.conf" "$root/etc/"
  echo 'tester:x:1234:1234::/home/tester:/bin/bash' | as_root tee -a "$root/etc/passwd" >/dev/null
  echo 'tester:x:1234:' | as_root tee -a "$root/etc/group" >/dev/null
  printf '127.0.0.1 localhost\n::1 localhost\n' | as_root tee "$root/etc/hosts" >/dev/null
  echo 'nameserver 127.0.0.1' | as_root tee "$root/etc/resolv.conf" >/dev/null
  cat "$root"/usr/share/ca-certificates/mozilla/*.crt |
    as_root tee "$root/etc/ssl/certs/ca-certificates.crt" >/dev/null
  for link in awk:mawk vim:vim.basic vi:vim.basic pager:less editor:nano; do
    as_root ln -sf "${link#*:}" "$root/usr/bin/${link%:*}"
  done
  as_root ln -sf /usr/share/zoneinfo/Asia/Kathmandu "$root/etc/localtime"
  as_root "$PYTHON" -m compileall -qq -s "$root" -p / "$root/usr/lib/python3"* || true
  printf '#!/bin/sh\nmount -t proc proc /proc && mount -t sysfs sysfs /sys && %s\n' \
    '{ mount -t devtmpfs dev /dev; mount /dev/nvme0n1p2 /payload; exec /payload/init; }' |
    as_root install /dev/stdin "$root/init"
}

# make_system_disk ARCHITECTURE: its first partition has the programs of the examples, and what any
# Debian has. The second is for a run's payload.
make_system_disk() {
  local root=$hosts/system-$1
  [[ ! -f $root.disk ]] || return 0
  # shellcheck disable=SC2046 # One word for each package.
  unpack "system-$1" "$1" bookworm $(listed examples) golang-go nodejs libseccomp2 libwslay1 \
    libarchive13 base-files \
    base-passwd bash coreutils dash diffutils findutils grep gzip hostname libc-bin mawk mount \
    ncurses-base ncurses-bin netbase perl-base sed tar util-linux iproute2
  set_system_up "$root"
  truncate -s 3100M "$root.new"
  printf '1MiB,2GiB\n,\n' | /usr/sbin/sfdisk --quiet "$root.new"
  fill_partition "$root.new" 1 2G "$root"
  mv "$root.new" "$root.disk"
}

# fill_partition DISK START_IN_MIB SIZE FOLDER
fill_partition() {
  as_root mke2fs -qF -t ext4 -O ^has_journal -E "nodiscard,offset=$(($2 << 20))" -d "$4" "$1" "$3"
}

# Docker's default seccomp profile, from the package of Docker's source.
fetch_docker_profile() {
  [[ ! -f $hosts/docker-profile.json ]] || return 0
  mkdir -p "$hosts"
  (cd "$hosts" && apt-get -qq download golang-github-docker-docker-dev 2>/dev/null)
  dpkg-deb --fsys-tarfile "$hosts"/golang-github-docker-docker-dev_*.deb |
    tar -xO --wildcards '*/profiles/seccomp/default.json' >"$hosts/docker-profile.part"
  mv "$hosts/docker-profile.part" "$hosts/docker-profile.json"
}

# Builds build/hosts/arm64/retake. It is not optimized, which would take longer than it saves.
build_for_arm64() {
  local libraries=$hosts/libraries-arm64
  # shellcheck disable=SC2046
  unpack libraries-arm64 arm64 bookworm $(listed build | grep -e '-dev$' | grep -v boost)
  PKG_CONFIG_LIBDIR=$libraries/usr/lib/aarch64-linux-gnu/pkgconfig configure "$hosts/arm64" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_BUILD_TYPE=Quick \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_LIBRARY_PATH="$libraries/usr/lib/aarch64-linux-gnu" -DRETAKE_TESTS=OFF \
    -DCMAKE_CXX_FLAGS="-idirafter $libraries/usr/include/aarch64-linux-gnu" \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32
  ninja -C "$hosts/arm64" -j "${jobs:-$(nproc)}" retake
}
