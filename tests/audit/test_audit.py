"""`flowbudget audit` on journals of our own form."""

import io
import json
import sys

import pytest
from sample_journals import HOUR, NOON, SPEND, audit, lines, refused, run

from pytest_flowbudget._audit import auditing, json_source
from pytest_flowbudget.engine import Attempt, Engine

__all__ = ["audit"]


def test_a_right_journal_is_clean_and_adds_up(audit):
    ran = audit(run(3, "$1/run") + refused(2, "$0.10/run", 0.12, 0.1, id="r2"))

    assert (ran.status, ran.found) == (0, [])
    assert ran.report["totals"] == {key: round(5 * value, 6) for key, value in SPEND.items()}
    assert [(r["run_id"], r["spend"]["dollars"]) for r in ran.report["runs"]] == [
        ("r1", 0.18),
        ("r2", 0.12),
    ]
    assert "spend.tokens" in [gap["requirement"] for gap in ran.report["not_judged"]]


@pytest.mark.parametrize(
    ("journal", "requirement", "line"),
    [
        (run(3, "$0.10/run"), "gate.exceeded", 6),
        (run(2, {"tokens": 100}), "gate.exceeded", 4),
        (refused(2, "$0.12/run", 0.12, 0.12), "gate.equality", 6),
        (refused(1, "$0.10/run", 0.06, 0.1), "gate.under", 4),
        (refused(2, "$0.10/run", 0.06, 0.1), "gate.refusal", 6),
        (refused(3, None, 0.18, 0.1), "gate.exceeded", 8),
        (run(2, "$0.10/run", reason="budget_exceeded"), "gate.refusal", 6),
        (run(1, spend=SPEND | {"dollars": 0.07}), "spend.dollars", 3),
        (run(1, spend=SPEND | {"wallclock_ms": -1}), "spend.present", 3),
        (run(1, spend=SPEND | {"tokens_output": True}), "spend.present", 3),
        (run(1, "$20"), "header.invalid", 2),
        (run(1)[:1] + run(1)[2:], "journal.order", 2),
        (run(1) + run(2)[3:5], "journal.order", 5),
        (run(1) + [{"type": "budget.warning"}], "journal.no_new_verb", 5),
    ],
)
def test_a_finding_has_its_file_and_line(audit, journal, requirement, line):
    ran = audit(journal)

    assert (ran.status, ran.found) == (1, [(requirement, "0.jsonl", line)])


def test_a_day_spans_files_given_in_any_order_and_ends_in_the_zone(audit):
    morning, evening = run(1, "$0.10/day"), run(2, "$0.10/day", id="r2", at=NOON + 9 * HOUR)

    assert audit(evening, morning).found == [("window.day", "0.jsonl", 4)]
    assert audit(evening, morning, options=["--zone", "Asia/Tokyo"]).found == []


def test_a_journal_that_begins_in_mid_day_is_not_blamed_for_it(audit):
    ran = audit(refused(1, "$0.10/day", 0.12, 0.1))

    assert ran.found == []
    assert "window.day" in [gap["requirement"] for gap in ran.report["not_judged"]]


def test_a_run_may_go_on_in_the_next_file(audit):
    whole = run(3, "$0.10/run")

    assert audit(whole[:4], whole[4:]).found == [("gate.exceeded", "1.jsonl", 2)]


def test_budget_and_prices_can_be_given(audit, tmp_path):
    minimal = [{k: v for k, v in e.items() if k not in ("run_id", "at_ms")} for e in run(3)[1:]]
    (tmp_path / "prices.json").write_text('{"claude-sonnet-4-6": [3, 20]}')

    assert audit(minimal * 2).report["run_count"] == 2
    assert audit(minimal, options=["--budget", '{"dollars": 0.1}']).found == [
        ("gate.exceeded", "0.jsonl", 5)
    ]
    assert audit(run(1), options=["--prices", "prices.json"]).found == [
        ("spend.dollars", "0.jsonl", 3)
    ]


@pytest.mark.parametrize(
    "options", [["--budget", "20/day"], ["--zone", "Mars"], ["--prices", "0.jsonl"]]
)
def test_a_bad_option_is_refused(audit, options):
    assert audit(run(1), options=options).status == 2


def test_steps_with_no_spend_are_counted_and_blame_nobody(audit):
    journal = refused(2, "$0.10/run", 0.12, 0.1)
    del journal[2]["spend"]
    ran = audit(journal)

    assert (ran.status, ran.report["steps_without_spend"], ran.report["totals"]["dollars"]) == (
        0,
        1,
        0.06,
    )


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n \n" + text.replace("\n", " \n\n\t"),
        lambda text: text.rstrip(),
        lambda text: lines(dict(reversed(json.loads(line).items())) for line in text.splitlines()),
        lambda text: (
            "\ufeff " + json.dumps([json.loads(line) for line in text.splitlines()], indent=2)
        ),
    ],
)
def test_how_it_was_saved_does_not_matter(audit, resave):
    clean, other = audit(run(3, "$0.10/run")), audit(resave(lines(run(3, "$0.10/run"))))

    assert (other.status, other.report["totals"]) == (1, clean.report["totals"])
    assert [found[0] for found in other.found] == ["gate.exceeded"]


def test_an_array_longer_than_the_buffer_keeps_its_line_numbers(audit, monkeypatch):
    monkeypatch.setattr(json_source, "LONGEST_LINE", 300)
    monkeypatch.setattr(json_source, "_CHUNK", 50)
    text = "[\n" + ",\n".join(map(json.dumps, run(30, "$1.70/run"))) + "\n]\n"

    assert audit(text).found == [("gate.exceeded", "0.jsonl", 61)]


@pytest.mark.parametrize("kept", [1, 9, 30, -25, -2])
def test_a_last_line_cut_short_is_reported_and_the_rest_is_judged(audit, kept):
    *whole, last = run(3, "$0.10/run")[:-1]
    ran = audit(lines(whole) + json.dumps(last)[:kept])

    assert ran.report["torn_lines"] == [{"file": "0.jsonl", "line": 7}]
    assert ran.found == [("gate.exceeded", "0.jsonl", 6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "0.jsonl:1: no entry"),
        ("[]", "0.jsonl:1: no entry"),
        ('{"type": "message"}\n', "0.jsonl:1: no entry"),
        (lines(run(1)) + '{"level": "info"}\n', "0.jsonl:5: no journal entry"),
        (lines(run(1)) + "7\n", "0.jsonl:5: an entry is a JSON object"),
        (lines(run(1)) + '{"type": \n' + lines(run(1)), "0.jsonl:5: broken JSON"),
        (lines(run(1)) + "not json", "0.jsonl:5: broken JSON"),
        (lines(run(1)).replace("0.06", "NaN"), "0.jsonl:3: NaN is not"),
        (
            "[\n" + lines(run(1)).replace("\n", ",\n").replace("0.06", "NaN"),
            "0.jsonl:4: NaN is not",
        ),
        ("[" + json.dumps(run(1)[0]), "0.jsonl:1: broken JSON"),
        (lines(run(1)) + '{"a":' * 100_000 + "\n", "0.jsonl:5: nested deeper"),
        ("[" * 100_000, "0.jsonl:1: nested deeper"),
        (lines(run(1)) + '{"type": "' + "x" * 5_000_000, "0.jsonl:5: longer than"),
        (lines(run(1)).encode("utf-16"), "0.jsonl:1: this is not UTF-8"),
        (json.dumps(run(1)[0], indent=1), "a whole entry on each line"),
        (b"SQLite format 3\0" + b"x" * 500, "0.jsonl: damaged database"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_unusable_input_exits_with_2_and_says_where(audit, text, message):
    ran = audit(text)

    assert (ran.status, message in ran.stderr) == (2, True), ran.stderr


def sizes_and_times(folder):
    """Every reader marks its place in the -shm file."""
    files = (path for path in folder.iterdir() if not path.name.endswith("-shm"))
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}


def test_our_database_is_read_while_in_use_and_left_untouched(flowbudget, tmp_path):
    flow = {
        "name": "f",
        "budget": "$0.10/day",
        "model": "codex-large",
        "steps": [{"id": "a", "type": "llm"}],
    }
    with Engine(
        lambda step: Attempt(True, 10_000, 2000), tmp_path / "j.db", now_ms=lambda: NOON
    ) as engine:
        for _ in range(3):
            engine.run(flow)
        before = sizes_and_times(tmp_path)
        ran = flowbudget("audit", "j.db", "j.db", "--json")

        assert sizes_and_times(tmp_path) == before
    assert (ran.status, json.loads(ran.stdout)["totals"]["dollars"]) == (0, 0.18)


def test_it_reads_stdin_and_prints_no_control_character(project):
    hostile = lines(run(3, "$0.10/run", id="\x1b[2J")).replace("s3", "\\u001b]0;x\\u0007\\u009b")
    ran = project.flowbudget("audit", "-", stdin=hostile)

    assert "<stdin>:6: gate.exceeded" in ran.stdout
    assert ran.stdout.replace("\n", "").isprintable()


def test_progress_shows_on_a_terminal_only(audit, monkeypatch):
    monkeypatch.setattr(auditing, "_BATCH", 4)
    assert audit(run(4)).stderr == ""

    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    assert audit(run(4)).report["entries"] == 10
    assert "8 entries" in terminal.getvalue()


def test_fractions_of_a_microdollar_add_up(audit):
    cheap = {"tokens_input": 1, "tokens_output": 0, "dollars": 1.5e-7, "wallclock_ms": 0}
    ran = audit(lines(run(100, "$0.000015/run", spend=cheap)).replace("claude-sonnet-4-6", "mini"))

    assert (ran.found, ran.report["totals"]["dollars"]) == ([], 0.000015)


def test_a_run_in_two_exports_is_counted_once(audit):
    first, second = (run(1, "$0.10/day", id=letter * 32, at=NOON + ord(letter)) for letter in "ab")
    ran = audit(first, first + second)

    assert (ran.found, ran.report["totals"]["dollars"], ran.report["repeated_runs"]) == (
        [],
        0.12,
        1,
    )


def test_two_runs_of_one_file_are_two_even_with_one_id_and_time(audit):
    twice = run(1, "$1/run", id="a" * 32) * 2
    ran = audit(twice, run(1, "$1/run", id="b" * 32))

    assert (ran.report["totals"]["dollars"], ran.report["repeated_runs"]) == (0.18, 0)


def test_a_file_named_journal_must_be_one_too(flowbudget, tmp_path):
    (tmp_path / "journal").write_text('{"type": "hello"}\n')
    ran = flowbudget("audit", "journal")

    assert (ran.status, "is this a journal?" in ran.stderr) == (2, True)


def test_a_header_that_the_contract_leaves_open_is_still_enforced(audit):
    header = {"dollars": 0.1, "wallclock": "1d", "tokens": None}

    assert audit(run(3, header)).found == [("gate.exceeded", "0.jsonl", 6)]


def test_equal_steps_on_one_line(audit):
    entries = run(1) + [{k: v for k, v in e.items() if k != "model"} for e in run(1)]

    assert audit(json.dumps(entries)).status == 0


def test_times_may_be_written_as_floats(audit):
    journal = run(1, "$0.10/day") + run(2, "$0.10/day", id="r2", at=NOON + HOUR)
    whole = audit(journal)

    assert whole.broken == ["window.day"]
    assert audit([e | {"at_ms": float(e["at_ms"])} for e in journal]).report == whole.report


@pytest.mark.parametrize(("factor", "unit"), [(0.001, "seconds"), (1000, "microseconds")])
def test_times_in_another_unit_are_named(audit, factor, unit):
    by_day, by_run = (audit(run(1, limit, at=NOON * factor)) for limit in ("$1/day", "$1/run"))

    assert (by_day.status, by_run.status) == (2, 0)
    assert "0.jsonl:1: at_ms is " in by_day.stderr
    assert f"looks like {unit}" in by_day.stderr
    assert f"looks like {unit}" in by_run.gaps["window.day"]


def test_a_day_limit_needs_times(audit):
    ran = audit(run(3, "$0.10/day", at=None))

    assert (ran.report["runs_without_limit"], "no at_ms" in ran.gaps["window.day"]) == (1, True)
