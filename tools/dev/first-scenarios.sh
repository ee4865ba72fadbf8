#!/usr/bin/env bash
# Installs 39 real programs and checks a newcomer's scenario for each: [-n RUNS] [NAME...]
source tools/dev/common.sh

prefix=/opt/field
need_list first-scenarios
as_root install -d -o "$(id -u)" "$prefix"
mkdir -p "$prefix/bin" "$prefix/node"
if [[ ! -d $prefix/conda ]] && command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$prefix/conda" --override-channels -c conda-forge \
    deno=2.8.0 duckdb-cli=1.5.1 lazygit=0.62.1 nodejs=24 nushell=0.111.0 zellij=0.43.1
fi
for name in deno duckdb lazygit node npm nu zellij; do
  [[ ! -x $prefix/conda/bin/$name ]] || ln -sfn "$prefix/conda/bin/$name" "$prefix/bin/$name"
done
PATH=$prefix/bin:$PATH
cp -u tests/field/first/package.json "$prefix/node"
need_node_modules "$prefix/node"
build_release retake >&2
"$PYTHON" tools/first_scenarios.py build/retake "$@"
