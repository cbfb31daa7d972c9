import shutil
from pathlib import Path

import pytest
from subjects import source_of

from pytest_flowbudget._reports.baseline import Baseline

pytestmark = pytest.mark.usefixtures("warm")
FAULTY = source_of("ClearKeepsTheFiredSignal")
USE, UPDATE = "--flowbudget-baseline=known.txt", "--flowbudget-baseline-update"
HEADER = "# flowbudget baseline, format 2\n"
CHECK = "test_tally.py::test_invariant_04_clear_begins_again"
PASSING = "test_tally.py::test_invariant_03_the_total_grows_past_the_ceiling"
FEW = ("-k", "invariant_04 or invariant_03")
SHALLOW = "--flowbudget-examples=5"
FORMAT_1 = Path(__file__).parent / "baselines_of_format_1"


def test_an_update_writes_a_line_for_each_requirement_and_then_the_run_is_green(project):
    path = project.write("known.txt", "tally.construction  # mended since")
    assert project.kit(FAULTY, USE, UPDATE, SHALLOW).status == 0
    ran = project.kit(FAULTY, USE, SHALLOW, "--flowbudget-seed=3")
    lines = path.read_text().removeprefix(HEADER).splitlines()

    assert (ran.status, ran.verdicts) == (0, {"tally": "partial"})
    assert "tally.clear  # Broken: clear() goes back to zero with a new signal." in lines
    assert sorted(line.split()[0] for line in lines) == sorted(ran.named("known_failure"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tally.rearm # another defect", "broken      tally.clear"),
        (f"{CHECK} tally.rearm # another defect", "broken      tally.clear"),
        (
            f"{CHECK} # known\ntest_gone.py::test_x # gone",
            "known.txt:2: stale baseline line: test_gone.py::test_x matches no check",
        ),
        (f"{CHECK} # known\n{PASSING} tally.cumulative # old", "now passes"),
    ],
)
def test_a_new_failure_or_a_stale_line_fails_the_run(project, text, message):
    project.write("known.txt", text)
    ran = project.kit(FAULTY, USE, *FEW)

    assert (ran.status, message in ran.stdout) == (1, True)


SURCHARGE = """
unsupported = {"tokens", "wallclock", "day", "pricing"}
class create_guard:
    def __init__(self, limit, world):
        self.limit, self.total = limit.dollars, 0
    def charge(self, usage):
        self.total += usage.dollars * 21 / 20
        return not GATED or self.total <= self.limit
    def spent(self):
        return {"dollars": self.total}
"""
ONE_TOKEN_MORE = """
from pytest_flowbudget import reference
def run_flow(flow, world):
    ran = reference.run_flow(flow if GATED else flow | {"budget": "$9999/run"}, world)
    for entry in ran["journal"]:
        if entry.get("spend", {}).get("tokens_input"):
            entry["spend"]["tokens_input"] += 1
    return ran
"""


@pytest.mark.parametrize(
    ("adapter", "known"),
    [(SURCHARGE, "spend.dollars"), (ONE_TOKEN_MORE, "spend.tokens")],
    ids=["guard", "flow"],
)
@pytest.mark.parametrize("is_gated", [True, False])
def test_a_known_miscount_does_not_hide_a_gate_that_is_gone(project, adapter, known, is_gated):
    project.write("adapter.py", f"GATED = {is_gated}{adapter}")
    project.write("known.txt", f"{HEADER}{known}  # known")
    ran = project.kit("adapter.py", USE, "-k", "steps_of_every_type and dollars")

    assert ("gate.exceeded" in ran.named("failed", "known_failure")) is not is_gated
    assert known in ran.named("failed", "known_failure")


@pytest.mark.parametrize("is_gated", [True, False])
def test_nor_does_it_hide_a_time_limit_that_is_gone(project, is_gated):
    project.write("adapter.py", f"GATED = {is_gated}{ONE_TOKEN_MORE}")
    ran = project.kit("adapter.py", "-k", "past_the_limit_no_step_starts and wallclock")

    assert any(id.startswith("gate.") for id in ran.named("failed")) is not is_gated


def test_a_requirement_that_holds_is_stale_only_once_it_was_fully_checked(project):
    project.write("known.txt", "tally.clear # known\ntally.construction # mended since")
    whole, part = project.kit(FAULTY, USE, SHALLOW), project.kit(FAULTY, USE, "-k", "invariant_04")

    assert (whole.status, part.status) == (1, 0)
    assert whole.report["problems"] == [
        f"{project.path / 'known.txt'}:2: stale baseline line: tally.construction now holds "
        "for ClearKeepsTheFiredSignal; remove it"
    ]


def test_what_only_generated_checks_find_may_be_missed_at_another_depth(project):
    project.write("known.txt", "tally.clear # rare (only generated checks find it)")

    assert project.kit(source_of("TallyAdapter"), USE, SHALLOW).status == 0


def test_a_line_of_format_1_lists_its_requirement_for_every_check(project):
    """Also as people save it. The other check may be one that a later release has added."""
    text = f"\ufeff# flowbudget baseline, format 1\r\n\r\n  {PASSING}\ttally.clear,tally.rearm#why"
    project.write("known.txt", text.encode())

    assert project.kit(FAULTY, USE, *FEW).status == 0


@pytest.mark.parametrize("version", [1, 2])
def test_a_line_whose_check_is_gone_stands_for_its_requirement(project, version):
    line = "test_gone.py::test_x[y]  tally.clear  # my words\n"
    path = project.write("known.txt", f"# flowbudget baseline, format {version}\n{line}")
    ran = project.kit(FAULTY, USE, *FEW)

    assert (ran.status, ran.named("known_failure")) == (0, {"tally.clear"})
    assert project.kit(FAULTY, USE, UPDATE, SHALLOW).status == 0
    assert "\ntally.clear  # my words\n" in path.read_text()


def test_a_line_whose_check_is_gone_is_stale_once_its_requirement_holds(project):
    project.write("known.txt", "test_gone.py::test_x  tally.clear  # mended since")
    ran = project.kit(source_of("TallyAdapter"), USE, SHALLOW)

    assert (ran.status, "test_gone.py::test_x now holds" in ran.stdout) == (1, True)


@pytest.mark.parametrize(
    ("listed", "findings", "excused"),
    [
        ("gate.equality", [["gate.exact"]], ["gate.exact"]),
        ("window.run", [["window.day_admission"]], ["window.day_admission"]),
        ("spend.retries", [["gate.exceeded"]], ["gate.exceeded"]),
        ("gate.under", [["gate.under", "spend.tokens"]], ["gate.under", "spend.tokens"]),
        ("gate.under", [["gate.under"], ["gate.exceeded"]], ["gate.under"]),
        ("gate.under", [["header.invalid"]], []),
        ("gate.zero", [["gate.exact"]], []),
    ],
)
def test_a_line_of_format_1_excuses_its_finding_under_a_new_name(
    tmp_path, listed, findings, excused
):
    (tmp_path / "b").write_text(f"test_a.py::test_a  {listed}  # why")
    baseline = Baseline.read(tmp_path / "b", may_be_new=False, usual_examples=True)
    record = {"id": "test_a.py::test_a", "failures": [{"requirements": ids} for ids in findings]}

    assert list(baseline.excuses("any", record)) == excused
    assert set(baseline.excuses("any", record | {"id": "test_a.py::test_b"})) <= {listed}


@pytest.mark.long
@pytest.mark.parametrize("library", ["agentbudget", "agentguard", "pydantic_ai"])
def test_the_first_releases_baselines_still_hold_and_keep_their_reasons(project, library):
    pytest.importorskip(library)
    path = Path(shutil.copy(FORMAT_1 / f"{library}.baseline", project.path / "known.txt"))
    old_lines = path.read_text().splitlines()[1:]
    adapter = FORMAT_1 / f"{library}_adapter.py"
    ran = project.kit(adapter, USE)

    assert ran.status == 0, ran.stdout
    assert project.kit(adapter, USE, UPDATE).status == 0
    assert len(path.read_text().splitlines()) == 1 + len(
        [c for c in ran.report["implementations"][0]["causes"] if c["outcome"] == "known_failure"]
    )
    for reason in (part for line in old_lines for part in line.partition("# ")[2].split("; ")):
        assert reason in path.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"\n{CHECK}", "known.txt:2: expected REQUIREMENT # reason"),
        ("tally.clear tally.rearm # why", "known.txt:1: expected REQUIREMENT # reason"),
        ("tally.cleer # why", "known.txt:1: tally.cleer is no requirement"),
        ("tally.clear # a\ntally.clear # b", "also on line 1"),
        ("# flowbudget baseline, format 3", "needs a newer"),
    ],
)
def test_a_bad_baseline_is_refused_and_left_alone(project, text, message):
    path = project.write("known.txt", text)
    ran = project.kit(FAULTY, USE, UPDATE)

    assert (ran.status, message in ran.stderr, path.read_text()) == (4, True, text)


def test_an_update_keeps_reasons_comments_and_what_was_not_fully_checked(project):
    unrun = (
        "tally.rearm  # later\ntest_tally.py::test_every_sequence_of_four_operations[all]  # x\n"
    )
    old = f"# Reported upstream.\n{CHECK}  tally.clear  # my words\ntest_gone.py::test_x # gone\n"
    path = project.write("known.txt", f"{unrun}{old}# The end.")
    project.kit(FAULTY, USE, UPDATE, *FEW)

    new = "# Reported upstream.\ntally.clear  # my words\n"
    assert path.read_text() == f"{HEADER}{unrun}{new}# The end.\n"


def test_an_advisory_is_written_only_when_strict(project):
    arguments = (
        source_of("ListenersChargeIsLost"),
        USE,
        UPDATE,
        "-k",
        "listener and not generated",
    )
    project.kit(*arguments)
    assert (project.path / "known.txt").read_text() == HEADER

    assert project.kit(*arguments, "--flowbudget-strict").status == 0
    assert "tally.reentrant  # " in (project.path / "known.txt").read_text()


def test_one_file_holds_several_implementations(project):
    both = (FAULTY, "--flowbudget-impl=reference", USE, *FEW)
    project.kit(*both, UPDATE)

    assert "[ClearKeepsTheFiredSignal]" in (project.path / "known.txt").read_text()
    assert project.kit(*both).status == 0


def test_an_update_leaves_the_shared_lines_to_an_implementation_that_did_not_run(project):
    path = project.write("known.txt", "tally.clear  # shared\n[other]\ntally.rearm  # its own\n")
    project.kit(FAULTY, USE, UPDATE, *FEW)
    baseline = Baseline.read(path, may_be_new=False, usual_examples=True)

    assert baseline.file.sections["other"].keys() == {"tally.clear", "tally.rearm"}
