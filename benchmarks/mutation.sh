#!/usr/bin/env bash
# Mutation-test the reference with the conformance checks as its only tests.
#
#   benchmarks/mutation.sh [PATTERN...]     for example 'pytest_flowbudget.budget.*'
#
# Tests the last commit, in a temporary copy. Prints the diff of each mutant that was not killed,
# then the counts. Needs git and Python 3.11 or later, and uses uv if it is on the PATH.
# PYTHON names the interpreter, WORKERS the number of processes (1); KEEP=1 keeps the copy.
#
# mutmut changes only the bodies of functions, so module-level tables, patterns and SQL, and the
# defaults of dataclass fields, are not mutated.
set -euo pipefail
unset PYTHONDONTWRITEBYTECODE PYTHONPATH PYTEST_ADDOPTS

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
commit=$(git -C "$repository" rev-parse --short HEAD)
work=$(mktemp -d)
trap 'if [ -n "${KEEP:-}" ]; then echo "kept $work" >&2; else rm -rf "$work"; fi' EXIT
mkdir "$work/source" "$work/run" "$work/tmp"
git -C "$repository" archive "$commit" | tar -x -C "$work/source"

python=$work/venv/bin/python
packages=(mutmut==3.10.0 "$work/source")
if command -v uv >/dev/null; then
    uv venv --quiet --python "${PYTHON:-python3}" "$work/venv"
    uv pip install --quiet --python "$python" "${packages[@]}"
else
    "${PYTHON:-python3}" -m venv "$work/venv"
    "$python" -m pip install --quiet "${packages[@]}"
fi

# The installed package has conformance/ and schemas/ inside it. Moving it out of the environment
# leaves the plugin's entry point there, and no unmutated code for it to load.
cd "$work/run"
mv "$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/pytest_flowbudget" .

cat >pyproject.toml <<'TOML'
[tool.mutmut]
source_paths = ["pytest_flowbudget"]
only_mutate = [
    "pytest_flowbudget/budget.py",
    "pytest_flowbudget/signals.py",
    "pytest_flowbudget/engine/*.py",
]
also_copy = ["conftest.py"]
pytest_add_cli_args = ["--flowbudget-impl=reference", "--flowbudget-strict", "-pno:cacheprovider"]
pytest_add_cli_args_test_selection = ["flowbudget/"]
use_git_change_detection = false
track_dependencies = false
TOML

cat >conftest.py <<'PYTHON'
import os

from pytest_flowbudget.budget import Budget

# So that mutmut sees which check calls which function.
os.environ["FLOWBUDGET_HOST"] = "none"

# mutmut keeps its copies of a method on the class, where tally.methods would find them.
for name in [name for name in vars(Budget) if "__mutmut_" in name]:
    delattr(Budget, name)


def pytest_collection_modifyitems(items):
    """The generated checks are the slow ones, so they come last."""
    items.sort(key=lambda item: item.get_closest_marker("flowbudget_property") is not None)
PYTHON

# mutmut skips decorated functions, so write `@property def f` as `def f` and `f = property(f)`.
"$python" - <<'PYTHON'
import ast
from pathlib import Path

package = Path("pytest_flowbudget")
for path in [package / "budget.py", package / "signals.py", *package.glob("engine/*.py")]:
    lines = path.read_text("utf-8").splitlines(keepends=True)
    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.FunctionDef) and len(node.decorator_list) == 1:
            decorator = ast.unparse(node.decorator_list[0])
            is_stub = node.lineno == node.end_lineno
            if decorator in ("property", "contextlib.contextmanager") and not is_stub:
                lines[node.decorator_list[0].lineno - 1] = ""
                indent = " " * node.col_offset
                lines[node.end_lineno - 1] += f"{indent}{node.name} = {decorator}({node.name})\n"
    path.write_text("".join(lines), "utf-8")
PYTHON

# mutmut stops unless the checks pass with no mutant, and fail when every function raises.
echo "Testing mutants of $commit; progress is in $work/mutmut.log" >&2
if ! TMPDIR=$work/tmp nice "$work/venv/bin/mutmut" run --max-children "${WORKERS:-1}" "$@" \
    >"$work/mutmut.log" 2>&1; then
    tail -n 60 "$work/mutmut.log" >&2
    exit 1
fi

"$python" - "$commit" "$SECONDS" <<'PYTHON'
import json
import sys
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from mutmut.mutation.diff_apply import get_diff_for_mutant
from mutmut.stats import status_by_exit_code

WORDS = {"timeout": "timed out", "no tests": "not reached"}
counts = Counter(dict.fromkeys(["killed", "timed out", "survived", "not reached"], 0))
for meta in sorted(Path("mutants").rglob("*.py.meta")):
    source = meta.relative_to("mutants").with_suffix("")
    for name, code in json.loads(meta.read_text("utf-8"))["exit_code_by_key"].items():
        if code is None:  # Left out by the patterns.
            continue
        status = WORDS.get(status_by_exit_code[code], status_by_exit_code[code])
        counts[status] += 1
        if status != "killed":
            print(f"{status}: {name}")
            for line in get_diff_for_mutant(name, path=source).splitlines():
                if line.startswith(("-", "+")) and not line.startswith(("---", "+++")):
                    print(f"    {line[0]} {line[1:].strip()}")

print(f"\nmutmut {version('mutmut')}, commit {sys.argv[1]}, {sys.argv[2]} s")
for label, count in {"mutants": counts.total(), **counts}.items():
    print(f"{label:12}{count:5}")
if not counts["killed"]:
    sys.exit("No mutant was killed: check that the mutated code is what runs.")
PYTHON
