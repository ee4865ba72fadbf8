#!/usr/bin/env bash
# Lets ordinary users make user namespaces, which the full sandbox needs. Ubuntu 24.04 forbids that.
set -euo pipefail

for setting in kernel.apparmor_restrict_unprivileged_userns=0 kernel.unprivileged_userns_clone=1; do
  value=$(sysctl -n "${setting%=*}" 2>/dev/null) || continue
  [[ $value == "${setting#*=}" ]] || sudo -n sysctl -qw "$setting" ||
    echo "::warning title=retake::cannot set $setting, so runs may get the fallback sandbox"
done
retake doctor || true
