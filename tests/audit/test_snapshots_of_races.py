"""A real race, ended in every order, gives one snapshot and one audit."""

import itertools
import threading
import time

import pytest
from sample_journals import NOON, SONNET, audit

from pytest_flowbudget._application.snapshots.extension import JournalExtension
from pytest_flowbudget._audit.sources import read_entries
from pytest_flowbudget.engine import Attempt, Engine

__all__ = ["audit"]
STEPS = [{"id": id, "type": "llm", "needs": []} for id in "abc"]
STEPS.append({"id": "last", "type": "llm", "needs": ["a", "b", "c"]})


def raced(order, budget, path):
    """Each step ends once all have started and the one before it is in the journal."""
    together = threading.Barrier(3, timeout=60)

    def worker(step):
        if step["id"] in order:
            together.wait()
            while completions(path) < order.index(step["id"]):
                time.sleep(0.001)
        return Attempt(True, 1000 * ord(step["id"][0]), 0)

    with Engine(worker, path, now_ms=lambda: NOON, fsync=False) as engine:
        return engine.run({"name": "f", "budget": budget, "model": SONNET, "steps": STEPS}).journal


def completions(path):
    return sum(entry["type"] == "step.completed" for _, entry in read_entries(path))


@pytest.mark.parametrize(("budget", "over"), [("$5/run", []), ("$0.30/run", [0.582])])
def test_the_order_in_which_steps_end_does_not_matter(audit, tmp_path, budget, over):
    snapshots = set()
    for order in itertools.permutations("abc"):
        journal = raced(order, budget, path := tmp_path / "".join(order))
        ended = [entry["id"] for entry in journal if entry["type"] == "step.completed"]
        ran = audit(path)
        snapshots |= {JournalExtension().serialize(each) for each in (journal, path)}

        assert tuple(ended[:3]) == order
        assert (ran.found, [by for _, _, by in ran.over]) == ([], over)
    assert len(snapshots) == 1
