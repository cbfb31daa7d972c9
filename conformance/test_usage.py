"""Reading token counts from what Claude Code and Codex print."""

import json

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.cli_output import (
    CliTokens,
    claude_result,
    claude_stream,
    codex_stream,
)
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._values.text import brief

SONNET, HAIKU = "claude-sonnet-4-6", "claude-haiku-4-5-20251001"
FAILED_COMMAND = {"id": "item_1", "type": "command_execution", "exit_code": 1, "status": "failed"}
QUOTED_USAGE = {"id": "item_2", "type": "agent_message", "text": '{"input_tokens": 9}'}
# JSON leaves these unescaped, and `str.splitlines` cuts at each.
LINE_BREAKS = "one\u2028two\u2029three\x85four"
Sample = tuple[str, str, tuple[int, int]]

PLAIN: dict[str, Sample] = {
    "claude_json": (
        "claude",
        json.dumps(claude_result({SONNET: CliTokens(2500, 310)})),
        (2500, 310),
    ),
    "claude_stream": ("claude", claude_stream({SONNET: CliTokens(1200, 45)}), (1200, 45)),
    "claude_blocks": ("claude", claude_stream({SONNET: CliTokens(81, 9000)}, blocks=3), (81, 9000)),
    "claude_line_breaks": (
        "claude",
        claude_stream({SONNET: CliTokens(300, 21)}).replace("Done.", LINE_BREAKS),
        (300, 21),
    ),
    "claude_error": (
        "claude",
        json.dumps(claude_result({SONNET: CliTokens(70, 8)}, ok=False)),
        (70, 8),
    ),
    "codex": ("codex", codex_stream(CliTokens(10_000, 205)), (10_000, 205)),
    "codex_items": (
        "codex",
        codex_stream(CliTokens(640, 77), FAILED_COMMAND, QUOTED_USAGE),
        (640, 77),
    ),
    "codex_reasoning": ("codex", codex_stream(CliTokens(900, 500), reasoning=384), (900, 500)),
}
_SAME_MODEL = claude_result({SONNET: CliTokens(900, 80)})
_SAME_MODEL["usage"] = claude_result({SONNET: CliTokens(400, 50)})["usage"]
CACHED: dict[str, Sample] = {
    "claude_read": ("claude", claude_stream({SONNET: CliTokens(2000, 50, 100_000)}), (102_000, 50)),
    "claude_write": ("claude", claude_stream({SONNET: CliTokens(5, 22, 0, 39_000)}), (39_005, 22)),
    "claude_subagent": (
        "claude",
        claude_stream(
            {SONNET: CliTokens(4, 500, 40_000, 7000), HAIKU: CliTokens(600, 130, 8000, 900)}
        ),
        (56_504, 630),
    ),
    "claude_subagent_on_the_same_model": ("claude", json.dumps(_SAME_MODEL), (900, 80)),
    "codex_read": ("codex", codex_stream(CliTokens(2000, 100, 8000)), (10_000, 100)),
    "codex_write": ("codex", codex_stream(CliTokens(9, 295, 27_000, 14_000)), (41_009, 295)),
}


@check("usage.cli", sample=PLAIN)
def test_counts_are_read_from_the_output(kit: StepContext, sample: Sample) -> None:
    _expect_counts(kit, sample, "usage.cli")


@check("usage.cached", sample=CACHED)
def test_cached_and_subagent_tokens_are_counted_once(kit: StepContext, sample: Sample) -> None:
    _expect_counts(kit, sample, "usage.cached")


def _expect_counts(kit: StepContext, sample: Sample, requirement: str) -> None:
    cli, text, expected = sample
    for _ in range(2):  # A reader that keeps a running total is right the first time.
        counts = kit.call(kit.implementation.optional_member("read_usage"), cli, text)
        if counts is not None and not (isinstance(counts, tuple | list) and len(counts) == 2):
            raise kit.implementation.mistake(
                f"read_usage returned a {type(counts).__name__}. "
                "Return (tokens_input, tokens_output)."
            )
        problem = f"read_usage gave {brief(counts)}, not {expected}, for this output of {cli}:"
        kit.expect(tuple(counts or ()) == expected, requirement, f"{problem}\n{text.rstrip()}")
