import json

import pytest

from pytest_flowbudget._kinds.steps.cli_output import (
    Tokens,
    claude_result,
    claude_stream,
    codex_stream,
)
from pytest_flowbudget.engine import read_usage

CLAUDE = claude_stream({"model": Tokens(10, 5, 100)})
CODEX = codex_stream(Tokens(10, 5, 100))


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
        ("claude", json.dumps(claude_result({"model": Tokens(0, 0)}))),
        ("codex", '{"type": "turn.failed", "error": {"message": "no"}}'),
        ("codex", codex_stream(Tokens(0, 0))),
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
    assert read_usage("claude", CLAUDE + claude_stream({"model": Tokens(300, 9)})) == (300, 9)
    assert read_usage("codex", CODEX + codex_stream(Tokens(300, 9))) == (300, 9)
    assert read_usage("codex", CODEX + CODEX.replace("sample", "other")) == (220, 10)


def test_an_older_result_has_only_its_usage():
    result = claude_result({"model": Tokens(10, 5, 100)})
    del result["modelUsage"]

    assert read_usage("claude", json.dumps(result)) == (110, 5)


def test_an_unknown_program_or_a_senseless_count_raises():
    with pytest.raises(ValueError, match="gemini"):
        read_usage("gemini", "")
    with pytest.raises(ValueError, match="no token count"):
        read_usage("codex", codex_stream(Tokens(-5, 1)))
