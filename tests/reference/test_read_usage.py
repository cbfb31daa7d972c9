import json

import pytest

from pytest_flowbudget._kinds.steps.cli_output import (
    CliTokens,
    claude_result,
    claude_stream,
    codex_stream,
)
from pytest_flowbudget.engine import Attempt, Engine, read_attempt, read_usage

CLAUDE = claude_stream({"model": CliTokens(10, 5, 100)})
CODEX = codex_stream(CliTokens(10, 5, 100))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("claude-stream-two-models.jsonl", (63999, 710)),
        ("claude-stream-subagent.jsonl", (84146, 644)),
        ("claude-json-result.json", (39540, 22)),
        ("codex-exec-basic.jsonl", (30669, 205)),
        ("codex-exec-failed-command.jsonl", (15086, 114)),
        ("codex-exec-cache-write.jsonl", (41320, 295)),
    ],
)
def test_real_output(shared_data, name, counts):
    text = (shared_data / "usage" / name).read_text("utf-8")

    assert read_usage(name.split("-")[0], text) == counts


@pytest.mark.parametrize(
    ("cli", "text"),
    [
        ("claude", ""),
        ("claude", CLAUDE[: CLAUDE.index('"modelUsage"')]),
        ("claude", json.dumps(claude_result({"model": CliTokens(0, 0)}))),
        ("codex", '{"type": "turn.failed", "error": {"message": "no"}}'),
        ("codex", codex_stream(CliTokens(0, 0))),
        ("codex", "Segmentation fault"),
    ],
)
def test_output_with_no_usage_is_unknown(cli, text):
    assert read_usage(cli, text) is None


@pytest.mark.parametrize(("cli", "text"), [("claude", CLAUDE), ("codex", CODEX)])
def test_the_form_of_the_text_does_not_matter(cli, text):
    as_array = json.dumps([json.loads(line) for line in text.splitlines()], indent=2)
    for variant in (as_array, "\ufeff" + text.replace("\n", "\r\n\r\n"), f"warning: slow\n{text}"):
        assert read_usage(cli, variant) == (110, 5)


def test_running_totals_are_not_added_up_but_threads_are():
    assert read_usage("claude", CLAUDE + claude_stream({"model": CliTokens(300, 9)})) == (300, 9)
    assert read_usage("codex", CODEX + codex_stream(CliTokens(300, 9))) == (300, 9)
    assert read_usage("codex", CODEX + CODEX.replace("sample", "other")) == (220, 10)


def test_an_older_result_has_only_its_usage():
    result = claude_result({"model": CliTokens(10, 5, 100)})
    del result["modelUsage"]

    assert read_usage("claude", json.dumps(result)) == (110, 5)


def test_an_unknown_program_or_a_senseless_count_raises():
    with pytest.raises(ValueError, match="gemini"):
        read_usage("gemini", "")
    with pytest.raises(ValueError, match="no token count"):
        read_usage("codex", codex_stream(CliTokens(-5, 1)))


def lines(*events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def result(session, *counts):
    return claude_result({"model": CliTokens(*counts)}) | {"session_id": session}


def turn(**usage):
    return {"type": "turn.completed", "usage": usage}


RESET = {"type": "conversation_reset", "session_id": "a", "new_conversation_id": "b", "uuid": "u"}
SPEAKING = {"type": "assistant", "session_id": "b", "message": {}}
FIRST_TURN = turn(input_tokens=100, output_tokens=5)
FAILED = {"type": "turn.failed", "error": {"message": "no"}}


@pytest.mark.parametrize(
    ("events", "counts"),
    [
        ([result("b", 20, 2)], (120, 12)),
        ([RESET, result("a", 20, 2)], (120, 12)),
        ([RESET, result("b", 20, 2)], (120, 12)),
        ([RESET, result("a", 20, 2), result("a", 30, 3), RESET, result("a", 1, 1)], (131, 14)),
        ([result("b", 20, 2), result("a", 150, 15)], (170, 17)),
        ([result("b", 20, 2) | {"modelUsage": None}], (120, 12)),
        ([result("a", 0, 0)], (100, 10)),
        ([RESET], (100, 10)),
        ([SPEAKING], None),
        ([result("b", None, 2)], None),
    ],
)
def test_claudes_conversations_add_up(events, counts):
    assert read_usage("claude", lines(result("a", 100, 10), *events)) == counts


@pytest.mark.parametrize(
    ("events", "counts"),
    [
        ([turn(input_tokens=0, output_tokens=0)], (100, 5)),
        ([turn(input_tokens=200, output_tokens=9, cached_input_tokens=None)], (200, 9)),
        ([FAILED, turn(input_tokens=200, output_tokens=9)], (200, 9)),
        ([FAILED], None),
        ([{"type": "turn.started"}], None),
        ([FAILED, {"type": "thread.started", "thread_id": "other"}, FIRST_TURN], None),
        ([turn(input_tokens=None, output_tokens=9)], None),
        ([turn(input_tokens=200)], None),
    ],
)
def test_codex_after_a_first_turn(events, counts):
    assert read_usage("codex", lines(FIRST_TURN, *events)) == counts


@pytest.mark.parametrize(("cli", "text"), [("claude", CLAUDE), ("codex", CODEX)])
@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_deep_nesting_is_no_usage(cli, text, opening):
    assert read_usage(cli, opening * 100_000) is None
    assert read_usage(cli, f"{opening * 100_000}\n{text}") == (110, 5)


@pytest.mark.parametrize(("cli", "text"), [("claude", CLAUDE), ("codex", CODEX)])
def test_an_attempt_has_the_cache_counts(cli, text):
    assert read_attempt(cli, text) == Attempt(True, 110, 5, 100, 0)
    assert read_attempt(cli, "", ok=False) == Attempt(False)


def test_real_cached_output_costs_what_claude_says(shared_data):
    text = (shared_data / "usage" / "claude-json-result.json").read_text("utf-8")
    flow = {"name": "f", "model": "claude-opus-4-7", "steps": [{"id": "a", "type": "agent"}]}
    with Engine(lambda step: read_attempt("claude", text)) as engine:
        spend = engine.run(flow).journal[2]["spend"]

    assert spend["dollars"] == pytest.approx(json.loads(text)["total_cost_usd"], abs=1e-6)
