#!/usr/bin/env bash
# Installs a heavy example in an environment of its own, unless that is there and up to date:
#   examples/set_up.sh agents/mini_swe_agent    (any example that has a .requirements.txt)
set -euo pipefail
cd "$(dirname "$0")/.."
example=examples/${1:?which example? agents/mini_swe_agent, for one}
pins=$example.requirements.txt
venv=$(dirname "$example")/.venv-$(basename "$example")
[ -f "$pins" ] || { echo "there is no $pins" >&2; exit 2; }
# Most of them hold the kit too, and so what it needs.
cat "$pins" pyproject.toml | cmp -s - "$venv/installed.txt" && exit
command -v uv >/dev/null || { echo "this needs uv: pip install uv" >&2; exit 2; }
python=$(sed -n 's/^# Needs Python //p' "$pins")
uv venv --quiet --clear --python "${python:->=3.11}" "$venv"
uv pip install --quiet --compile-bytecode --python "$venv" --requirement "$pins"
cat "$pins" pyproject.toml >"$venv/installed.txt"
