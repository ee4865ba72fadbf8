#!/usr/bin/env bash
# Runs the examples on other kernels and on arm64, under qemu: [5.10|6.1|6.12|arm64]...
#
# RETAKE names an x86-64 binary to use in place of the optimized build. SETUPS replaces the list
# below, and EXAMPLES the arguments of `retake test`. COMMANDS names a script to run in their place.
source tools/dev/common.sh
source tools/hosts/images.sh

setups=${SETUPS:-root user,tmpfs,noatime user,no-namespaces,noexec root,docker}
(($#)) || set -- 5.10 6.1 6.12 arm64

fetch_kernel() {
  case $1 in
    5.10) unpack kernel-5.10 amd64 bullseye linux-image-cloud-amd64 ;;
    6.1) unpack kernel-6.1 amd64 bookworm linux-image-cloud-amd64 ;;
    6.12) unpack kernel-6.12 amd64 bookworm linux-image-6.12-cloud-amd64 ;;
    arm64) unpack kernel-arm64 arm64 bookworm linux-image-cloud-arm64 ;;
    *) echo "no such host: $1" >&2 && exit 2 ;;
  esac
}

# write_commands ARCHITECTURE
write_commands() {
  local setup examples=${EXAMPLES:-.}
  [[ $1 == amd64 ]] || examples+=" --skip-tag x86-64"
  for setup in $setups; do
    echo "echo '== $setup'; in_setup $setup retake test $examples | tee /run/output"
    echo "echo \"RESULT | \$(uname -rm) | $setup | \$(tail -n 1 /run/output)\""
  done
}

# make_payload FOLDER BINARY DISK
make_payload() {
  rm -rf "$1"
  mkdir -p "$1/bin" "$1/examples"
  cp "$2" "$1/bin/retake"
  cp tools/hosts/init tools/hosts/docker_profile.py "$hosts/docker-profile.json" "$1"
  tar -c -C fixtures --exclude=.retake --exclude=node_modules . | tar -x -C "$1/examples"
  cp -r fixtures/node_modules/. "$1/node_modules"
  ln -s /payload/node_modules "$1/examples/node_modules"
  # Emulation is some twenty times slower.
  echo "defaults: {timeout_ms: ${TIMEOUT_MS:-240000}, idle_timeout_ms: ${TIMEOUT_MS:-240000}}" >"$1/examples/retake.yaml"
  if [[ -n ${COMMANDS:-} ]]; then cp "$COMMANDS" "$1/commands"; else write_commands "${1##*-}" >"$1/commands"; fi
  fill_partition "$3" 2049 1G "$1"
}

# boot HOST ARCHITECTURE
boot() {
  local machine=(qemu-system-x86_64 -M q35 -cpu "Nehalem,+rdrand") console=ttyS0
  [[ $2 == amd64 ]] || machine=(qemu-system-aarch64 -M virt -cpu cortex-a72) console=ttyAMA0
  timeout 4h "${machine[@]}" -m 3G -smp 1 -nodefaults -display none -serial stdio -no-reboot \
    -kernel "$hosts/kernel-$1"/boot/vmlinuz-* -snapshot -device nvme,serial=1,drive=disk \
    -drive "if=none,id=disk,format=raw,file=$hosts/system-$2.disk" \
    -append "console=$console root=/dev/nvme0n1p1 rw rootwait init=/init panic=-1 quiet mitigations=off" \
    </dev/null | sed -u 's/\r$//' | tee "$hosts/$1.log"
}

need_list hosts
need_node_modules fixtures
for host in "$@"; do
  architecture=amd64 binary=${RETAKE:-build/retake}
  fetch_kernel "$host"
  fetch_docker_profile
  if [[ $host == arm64 ]]; then
    architecture=arm64 binary=$hosts/arm64/retake
    need_list build
    build_for_arm64
  elif [[ -z ${RETAKE:-} ]]; then
    build_release retake
  fi
  make_system_disk "$architecture"
  make_payload "$hosts/payload-$architecture" "$binary" "$hosts/system-$architecture.disk"
  boot "$host" "$architecture"
done

[[ -z ${COMMANDS:-} ]] || exit 0
echo
passed=0
for host in "$@"; do
  sed -n 's/^RESULT //p' "$hosts/$host.log"
  passed=$((passed + $(grep -c '^RESULT .* | [0-9]* passed[^,]*$' "$hosts/$host.log" || true)))
done
((passed == $# * $(wc -w <<<"$setups")))
