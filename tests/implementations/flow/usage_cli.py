"""Flow engines that break `usage.cli`."""

import json
from contextlib import suppress

from .engine import Engine


class AddsAssistantEventsToResult(Engine):
    """Adds the usage on Claude's assistant events to that of the result."""

    breaks = "usage.cli"
    also = ("usage.cached",)

    def claude_counts(self, events):
        usages = [event["message"]["usage"] for event in events if event["type"] == "assistant"]
        early = [self.claude_count(*self.claude_main_loop(usage)) for usage in usages]
        return super().claude_counts(events) + early


class CodexOutputIsLost(Engine):
    """Looks for Codex's output count under the name that Chat Completions uses."""

    breaks = "usage.cli"
    also = ("usage.cached",)

    def codex_count(self, usage):
        return usage["input_tokens"], usage.get("completion_tokens", 0)


class ReasoningCountedTwice(Engine):
    """Adds Codex's reasoning tokens to the output count that already includes them."""

    breaks = "usage.cli"

    def codex_count(self, usage):
        tokens_input, tokens_output = super().codex_count(usage)
        return tokens_input, tokens_output + usage.get("reasoning_output_tokens", 0)


class ClaudeErrorResultIsSkipped(Engine):
    """Reads no usage from a Claude result that reports an error, such as too many turns."""

    breaks = "usage.cli"

    def claude_counts(self, events):
        return super().claude_counts([event for event in events if not event.get("is_error")])


class FailedCommandVoidsTheCodexTurn(Engine):
    """Takes a Codex item with the status `failed` for a failed turn, which has no usage."""

    breaks = "usage.cli"

    def codex_counts(self, events):
        failed = any(event.get("item", {}).get("status") == "failed" for event in events)
        return [] if failed else super().codex_counts(events)


class OutputIsCutAtUnicodeLineSeparators(Engine):
    """Uses `splitlines` and skips broken lines, so a reply that holds U+2028 loses its usage."""

    breaks = "usage.cli"

    def read_events(self, text):
        with suppress(json.JSONDecodeError):
            document = json.loads(text)
            return document if isinstance(document, list) else [document]
        events = []
        for line in text.splitlines():
            if line.startswith("{"):
                with suppress(json.JSONDecodeError):
                    events.append(json.loads(line))
        return events


class ErrorResultHasNoUsage(Engine):
    """Skips a Claude result that is marked as an error, though its tokens were used."""

    breaks = "usage.cli"
    also = ("spend.retries",)

    def claude_counts(self, events):
        return super().claude_counts([event for event in events if not event.get("is_error")])
