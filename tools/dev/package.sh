#!/usr/bin/env bash
# Makes a .deb and a tarball in build/packages, or from the build in FOLDER and into OUTPUT.
source tools/dev/common.sh

need_list test-packaging
(($#)) || build_release retake
build=${1:-build}
output=${2:-$build/packages}
version=$("$build/retake" --version | cut -d ' ' -f 2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
mkdir -p "$output"

# The packages whose code is linked in, and whose licences must therefore go along.
linked=(libvterm-dev libuv1-dev libssl-dev nlohmann-json3-dev libre2-dev libboost-dev libwslay-dev
  libnghttp2-dev libbrotli-dev libzstd-dev
  libyaml-dev libcmark-dev libcli11-dev libfmt-dev libexpected-dev libseccomp-dev zlib1g-dev)

install_into() {
  local package
  cmake --install "$build" --prefix "$1" --strip >/dev/null
  for package in "${linked[@]}"; do
    if [[ -f /usr/share/doc/$package/copyright ]]; then
      install -D -m 644 "/usr/share/doc/$package/copyright" "$1/share/doc/retake/licences/${package%-dev}"
    fi
  done
}

make_deb() {
  local root=$stage/deb architecture depends
  install_into "$root/usr"
  gzip -9n "$root/usr/share/man/man1/retake.1"
  mv "$root/usr/share/doc/retake/LICENSE" "$root/usr/share/doc/retake/copyright"
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  # dpkg-shlibdeps works only in a source package's folder.
  mkdir "$stage/debian" "$root/DEBIAN"
  touch "$stage/debian/control"
  depends=$(cd "$stage" && dpkg-shlibdeps -O deb/usr/bin/retake 2>/dev/null)
  architecture=$(dpkg --print-architecture)
  # Some libraries are loaded only when a run needs them, so the linker does not list them.
  sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/" \
    -e "s/@SIZE@/$(du -sk "$root/usr" | cut -f 1)/; s/@DEPENDS@/${depends#*=}, libwslay1, libnghttp2-14, libbrotli1, libzstd1, libsqlite3-0, libarchive13 | libarchive13t64/" \
    packaging/control.in >"$root/DEBIAN/control"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$output/retake_${version}_$architecture.deb" >/dev/null
  echo "$output/retake_${version}_$architecture.deb"
}

# Every shared library but glibc's own goes along, and the binary looks for them beside itself.
make_tarball() {
  local name library
  name=retake-$version-linux-$(uname -m)
  install_into "$stage/$name"
  mkdir -p "$stage/$name/lib/retake"
  local loaded=()
  for library in libwslay.so.1 libnghttp2.so.14 libbrotlidec.so.1 libbrotlicommon.so.1 libzstd.so.1; do
    loaded+=("$(cc -print-file-name="$library")")
  done
  for library in "${loaded[@]}" \
    $(ldd "$build/retake" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ {print $3}'); do
    install -m 644 "$library" "$stage/$name/lib/retake/"
  done
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib/retake' "$stage/$name/bin/retake"
  tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner -czf "$output/$name.tar.gz" "$name"
  echo "$output/$name.tar.gz"
}

make_deb
make_tarball
