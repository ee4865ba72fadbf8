#!/usr/bin/env bash
# Lints and type-checks the scripts of the HTML report.
source tools/dev/common.sh

need_node_modules tools/web
scripts=(report/html/*.js)
tools/web/node_modules/.bin/eslint --config tools/web/eslint.config.js "${scripts[@]}"
tools/web/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --skipLibCheck \
  --target es2020 --lib es2020,dom,dom.iterable "${scripts[@]}"
