#!/usr/bin/env bash
# Installs a heavy example in an environment of its own, unless that is there and up to date:
#   examples/set_up.sh agents/mini_swe_agent    (or gateways/litellm_proxy)
set -euo pipefail
cd "$(dirname "$0")/.."
example=examples/${1:?which example? agents/mini_swe_agent or gateways/litellm_proxy}
pins=$example.requirements.txt
venv=$(dirname "$example")/.venv-$(basename "$example")
[ -f "$pins" ] || { echo "there is no $pins" >&2; exit 2; }
cmp -s "$pins" "$venv/installed.txt" && exit
command -v uv >/dev/null || { echo "this needs uv: pip install uv" >&2; exit 2; }
uv venv --quiet --clear "$venv"
uv pip install --quiet --compile-bytecode --python "$venv" --requirement "$pins"
cp "$pins" "$venv/installed.txt"
