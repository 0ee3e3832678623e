#!/usr/bin/env bash
# Runs the same selection on kind and on local, and fails on any verdict that differs.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
out=_artifacts/parity

# Exit 1 is a controller that fails, which both providers should then show. Anything else leaves nothing to compare.
judged() { "$@" || { code=$? && [[ $code == 1 ]]; } || exit "$code"; }

rm -f $out/{kind,local}/report.json
judged scripts/with-engine.sh bin/rollcall run --cluster kind --out $out/kind "$@"
judged bin/rollcall run --cluster local --out $out/local "$@"
bin/rollcall diff --exact $out/kind $out/local
