"""Chooses the quick checks of flows, guards and tallies, and rewrites conformance/quick.txt.

    python benchmarks/fault_table.py --save table.jsonl
    python benchmarks/quick_checks.py table.jsonl

It covers every `must` once, and then adds whichever check catches the most new faults for its cost.
"""

import itertools
import json
import sys
from pathlib import Path

TESTS = Path(__file__).parent.parent / "tests"
sys.path.insert(0, str(TESTS))

from implementations.flow.engine import Engine  # noqa: E402
from implementations.guard.guard import GuardAdapter  # noqa: E402
from subjects import engine_runs_by_check, results  # noqa: E402

from pytest_flowbudget._running.catalog import all_checks  # noqa: E402
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must  # noqa: E402

KINDS = ("flow", "guard", "tally")
ALWAYS = ("flowbudget_acceptance", "flowbudget_invariant")
PLAIN = {"flow": Engine, "guard": GuardAdapter}
MOST_RUNS = 120
# A check that starts no flow engine still takes time, so it must catch something.
LEAST_COST = 1


def coverage(checks):
    """A check that needs an opt-in feature covers only what no other check can."""
    plain = {
        (check.id, id, kind)
        for kind, subject in PLAIN.items()
        for check, result in results(subject, generated=False)
        for id in check.requirements
        if result.outcome == "passed"
    }
    reachable = {each[1:] for each in plain}
    return {
        check.id: {
            pair
            for pair in itertools.product(check.requirements, check.kinds)
            if (check.id, *pair) in plain or pair not in reachable
        }
        for check in checks
    }


def choose(checks, runs, catches):
    covered = coverage(checks)
    chosen = [check for check in checks if check.marker in ALWAYS]

    def fresh(check):
        return len(catches[check.id].difference(*(catches[each.id] for each in chosen)))

    def covers(check):
        return covered[check.id]

    def cost(check):
        return max(runs.get(check.id, 0), LEAST_COST)

    musts = {
        (r.id, k) for r in REQUIREMENTS.values() if is_must(r.id) for k in r.binds if k in KINDS
    }
    while uncovered := musts.difference(*map(covers, chosen)):
        useful = (check for check in checks if covers(check) & uncovered)
        chosen.append(
            max(useful, key=lambda c: (fresh(c) + len(covers(c) & uncovered)) / cost(c) ** 2)
        )
    while True:
        left = MOST_RUNS - sum(runs.get(check.id, 0) for check in chosen)
        useful = [check for check in checks if fresh(check) and runs.get(check.id, 0) <= left]
        if not useful:
            return chosen
        chosen.append(max(useful, key=lambda check: fresh(check) / cost(check)))


def main():
    rows = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    faults = [row for row in rows if row["breaks"]]
    ours = [c for c in all_checks() if set(c.kinds) & set(KINDS) and not c.is_generated]
    catches = {c.id: {row["name"] for row in faults if c.id in row["named"]} for c in ours}
    runs = engine_runs_by_check()
    chosen = {check.id for check in choose(ours, runs, catches)}
    others = {check.id for check in all_checks() if check.is_quick and check not in ours}
    lines = [f"{check.id}\n" for check in all_checks() if check.id in chosen | others]
    (TESTS.parent / "conformance" / "quick.txt").write_text("".join(lines))
    caught = set().union(*(catches[id] for id in chosen))
    print(
        f"{len(chosen)} checks, {sum(runs.get(id, 0) for id in chosen)} runs at most, "
        f"{len(caught)} of {len(faults)} faults"
    )


if __name__ == "__main__":
    main()
