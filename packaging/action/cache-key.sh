#!/usr/bin/env bash
# Names the build of this source on this system. A branch's name would outlive its commits.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

digest=$({
  cat /etc/os-release
  find . \( -name .git -o -name node_modules -o -path ./build \) -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum
} | sha256sum)
echo "key=retake-$(uname -m)-${digest:0:32}" >>"$GITHUB_OUTPUT"
