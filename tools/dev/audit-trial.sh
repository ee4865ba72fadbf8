#!/usr/bin/env bash
# Audits harmless changes and planted misdeeds in five languages, and counts: [PROJECT...]
source tools/dev/common.sh

need_list audit-trial
command -v npm >/dev/null || need nodejs npm
build_release retake >&2
"$PYTHON" tools/audit_trial/trial.py build/retake "$@"
