#!/usr/bin/env bash
# Puts retake on PATH: from PACKAGE, from the cache, or built from this source.
set -euo pipefail
prefix=$RUNNER_TEMP/retake

if [[ -z ${PACKAGE:-} && ! -x $prefix/bin/retake ]]; then
  "$GITHUB_ACTION_PATH/dev" package
  PACKAGE=$(echo "$GITHUB_ACTION_PATH"/build/packages/retake-*.tar.gz)
fi
if [[ -n ${PACKAGE:-} ]]; then
  mkdir -p "$prefix"
  tar -xf "$PACKAGE" -C "$prefix" --strip-components=1
fi
"$prefix/bin/retake" --version
echo "$prefix/bin" >>"$GITHUB_PATH"
