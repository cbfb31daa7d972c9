import pytest
from subjects import source_of

FAULTY = source_of("ClearKeepsTheFiredSignal")
USE, UPDATE = "--flowbudget-baseline=known.txt", "--flowbudget-baseline-update"
CHECK = "test_tally.py::test_invariant_04_clear_begins_again"
PASSING = "test_tally.py::test_invariant_03_the_total_grows_past_the_ceiling"
FEW = ("-k", "invariant_04 or invariant_03")


def test_a_library_with_known_defects_is_green_and_partial(project):
    assert project.kit(FAULTY, USE, UPDATE).status == 0
    ran = project.kit(FAULTY, USE, "--flowbudget-seed=3")

    assert (ran.status, ran.verdicts) == (0, {"tally": "partial"})
    assert "tally.clear" in ran.named("known_failure")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "tally.clear"),
        (f"{CHECK} tally.rearm # another defect", "tally.clear"),
        (
            f"{CHECK} # known\ntest_gone.py::test_x # gone",
            "known.txt:2: stale baseline line: test_gone.py::test_x matches no check",
        ),
        (
            f"{CHECK} # known\n{PASSING} # old",
            "now passes",
        ),
    ],
)
def test_a_new_failure_or_a_stale_line_fails_the_run(project, text, message):
    project.write("known.txt", text)
    ran = project.kit(FAULTY, USE, *FEW)

    assert (ran.status, message in ran.stdout) == (1, True)


def test_it_reads_a_file_as_people_save_it(project):
    text = f"\ufeff# flowbudget baseline, format 1\r\n\r\n  {CHECK}\ttally.clear,tally.rearm#why"
    project.write("known.txt", text.encode())

    assert project.kit(FAULTY, USE, *FEW).status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"\n{CHECK}", "known.txt:2: expected CHECK_ID"),
        (f"{CHECK} tally.cleer # why", "known.txt:1: tally.cleer is no requirement"),
        (f"{CHECK} # a\n{CHECK} # b", "also on line 1"),
        ("# flowbudget baseline, format 2", "needs a newer"),
    ],
)
def test_a_bad_baseline_is_refused_and_left_alone(project, text, message):
    path = project.write("known.txt", text)
    ran = project.kit(FAULTY, USE, UPDATE)

    assert (ran.status, message in ran.stderr, path.read_text()) == (4, True, text)


def test_an_update_keeps_reasons_comments_and_what_did_not_run(project):
    kept = f"# Reported upstream.\n{CHECK}  tally.clear  # my words\n"
    unrun = "test_tally.py::test_every_sequence_of_four_operations[all]  tally.clear  # later\n"
    path = project.write("known.txt", f"{kept}{unrun}test_gone.py::test_x # gone\n")
    project.kit(FAULTY, USE, UPDATE, *FEW)

    assert path.read_text() == f"# flowbudget baseline, format 1\n{kept}{unrun}"


def test_one_file_holds_several_implementations(project):
    both = (FAULTY, "--flowbudget-impl=reference", USE, *FEW)
    project.kit(*both, UPDATE)

    assert "[ClearKeepsTheFiredSignal]" in (project.path / "known.txt").read_text()
    assert project.kit(*both).status == 0
    assert project.kit("reference", USE, *FEW).status == 0
