"""The end of the run on the terminal."""

import re
from pathlib import Path

import pytest
from subjects import source_of

from pytest_flowbudget._harness.checks import QUICK
from pytest_flowbudget._running.catalog import all_checks
from pytest_flowbudget._values.text import error_text

pytestmark = pytest.mark.usefixtures("warm")
MANUAL = (Path(__file__).parents[2] / "docs" / "running.md").read_text()
LACKING = """
from implementations.guard import GuardAdapter
class Adapter(GuardAdapter):
    unsupported = {"day", "wallclock", "restart"}
"""
# Stands in for a kind that has much to say.
CHATTY = """
from pytest_flowbudget._kinds.tally import TallyKind
load, context = TallyKind.load, TallyKind.context
def load_with_a_design(self, implementation):
    load(self, implementation)
    implementation.designs["tally"].append("it is round")
def context_with_notes(self, *arguments):
    kit = context(self, *arguments)
    kit.notes += [f"remark {number}" for number in range(20)]
    return kit
TallyKind.load, TallyKind.context = load_with_a_design, context_with_notes
"""


def summary_of(ran):
    return re.split(r"=+ flowbudget =+\n", ran.stdout)[1].splitlines()[:-1]


def labels_of(lines):
    return {line[:12].strip() for line in lines if re.match(r"  \w.{9}  ", line)}


def test_missing_features_take_one_line_and_only_what_was_never_tested_is_listed(project):
    project.write("adapter.py", LACKING)
    lines = summary_of(project.kit("adapter.py:Adapter", "--flowbudget-examples=5"))
    (lacking,) = (line for line in lines if "unsupported" in line)
    (unchecked,) = (line for line in lines if "unchecked" in line)

    assert lacking == "  not tested  unsupported: day, restart, wallclock"
    assert "window.local_midnight" in unchecked
    assert "gate.exceeded" not in "".join(lines)
    assert lines[-1] == "Adapter: guard partial"


def test_beyond_the_broken_requirements_there_are_ten_lines_all_in_the_manual(project):
    project.write("conftest.py", CHATTY)
    options = (source_of("ClearKeepsTheFiredSignal"), "-k", "invariant_04 or invariant_09 or four")
    lines, verbose = summary_of(project.kit(*options)), summary_of(project.kit(*options, "-v"))

    assert lines[1].startswith("  broken      tally.clear: clear() goes back to zero")
    assert any(line.startswith("next: `flowbudget explain tally.clear` says") for line in lines)
    assert len([line for line in lines if "broken" not in line]) == 10
    assert {"by design", "hidden", "note", "unchecked"} <= labels_of(lines)
    assert [label for label in labels_of(lines) if f"| `{label}` |" not in MANUAL] == []
    assert "  note        remark 19" in verbose
    assert any("Usually `clear()` zeroes" in " ".join(verbose[at : at + 2]) for at in range(9))


def test_a_declared_design_makes_the_verdict_partial(project):
    project.write("conftest.py", CHATTY)
    ran = project.kit(source_of("TallyAdapter"), "--flowbudget-examples=5")

    assert (ran.status, ran.verdicts) == (0, {"tally": "partial"})
    assert "  by design   it is round" in summary_of(ran)


def test_a_quick_run_says_so_and_never_conforms(project):
    ran = project.kit("reference", "-m", "flowbudget_quick")

    assert (ran.status, set(ran.verdicts.values()), ran.report["quick"]) == (0, {"partial"}, True)
    assert "this was a quick run" in ran.stdout
    assert "conforms" not in ran.stdout
    assert {check["id"] for check in ran.checks} <= QUICK <= {check.id for check in all_checks()}


def test_a_slow_run_shows_its_progress_and_names_the_quick_one(project):
    project.write(
        "conftest.py", "from pytest_flowbudget._pytest import results; results.SLOW_S = 0"
    )
    ran = project.kit("reference", "-m", "flowbudget_acceptance")

    assert "flowbudget: 2 of 5 checks in " in ran.stdout
    assert "add -m flowbudget_quick" in ran.stdout


def test_a_long_message_keeps_its_beginning():
    assert error_text(ValueError("why " * 100)) == "why " * 100
    assert error_text(ValueError("a" * 1000 + "bc")) == "a" * 1000 + "... (2 more characters)"
