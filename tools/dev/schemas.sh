#!/usr/bin/env bash
# Writes schemas/*.schema.json and the key tables in docs/ again from the formats' tables.
source tools/dev/common.sh

./dev quick schemas_test
RETAKE_UPDATE_PUBLISHED=1 build/quick/tests/schemas_test --gtest_brief=1 --gtest_filter='Published.*'
