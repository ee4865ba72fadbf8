#!/usr/bin/env bash
# Installs Debian's Chromium, and tests the HTML report in it.
source tools/dev/common.sh

need_list test
need chromium chromium-driver python3-selenium fonts-dejavu-core
[[ -n ${RETAKE_BUILD:-} ]] || build_release retake
"$PYTHON" -m pytest -q tests/e2e/test_html_report.py "$@"
