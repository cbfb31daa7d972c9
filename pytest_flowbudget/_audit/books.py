"""What an audit adds up. However long the journals are, it stays small."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pytest_flowbudget._values.amounts import Amounts
from pytest_flowbudget._values.normalized_journal import spend_json
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

MOST_RUNS = 1000
MOST_STEPS = 10
MOST_MODELS = 1000
MOST_FINDINGS_OF_A_KIND = 1000


@dataclass
class Books:
    entries: int = 0
    runs: int = 0
    unfinished_runs: int = 0
    steps_without_spend: int = 0
    steps_with_unknown_usage: int = 0
    # tokens_input, tokens_output, microdollars, wallclock_ms, attempts.
    by_model: dict[str | None, list[int]] = field(default_factory=dict)
    # Heaps, with the cheapest on top.
    costliest_runs: list[tuple[Any, ...]] = field(default_factory=list)
    costliest_steps: list[tuple[Any, ...]] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list)
    finding_counts: Counter[str] = field(default_factory=Counter)
    # Why a rule could not be judged, somewhere or everywhere.
    not_judged: dict[str, str] = field(default_factory=dict)
    torn_lines: list[dict[str, Any]] = field(default_factory=list)

    def find(self, requirement: str, file: str, line: int, message: str) -> None:
        self.finding_counts[requirement] += 1
        if self.finding_counts[requirement] <= MOST_FINDINGS_OF_A_KIND:
            level = REQUIREMENTS[requirement].level
            self.findings.append(
                {
                    "requirement": requirement,
                    "level": level,
                    "message": message,
                    "file": file,
                    "line": line,
                }
            )

    def row_of(self, model: str | None) -> list[int]:
        known = model is None or model in self.by_model or len(self.by_model) < MOST_MODELS
        return self.by_model.setdefault(model if known else "(other models)", [0] * 5)

    def as_json(self) -> dict[str, Any]:
        totals = Amounts(*(sum(row[index] for row in self.by_model.values()) for index in range(4)))
        models = sorted(self.by_model.items(), key=lambda item: -item[1][2])
        return {
            "version": 1,
            "totals": spend_json(totals),
            "findings": self.findings,
            "finding_counts": dict(self.finding_counts),
            "entries": self.entries,
            "run_count": self.runs,
            "unfinished_runs": self.unfinished_runs,
            "steps_without_spend": self.steps_without_spend,
            "steps_with_unknown_usage": self.steps_with_unknown_usage,
            "runs": _rows(self.costliest_runs, "run_id", "flow", "completionReason"),
            "models": [
                {"model": model, "attempts": row[4], "spend": spend_json(Amounts(*row[:4]))}
                for model, row in models
            ],
            "costliest_steps": _rows(self.costliest_steps, "id", "run_id", "model"),
            "not_judged": [
                {"requirement": id, "why": self.not_judged[id]}
                for id in REQUIREMENTS
                if id in self.not_judged
            ],
            "torn_lines": self.torn_lines,
        }


def keep_costliest(heap: list[tuple[Any, ...]], size: int, row: tuple[Any, ...]) -> None:
    """A row is microdollars, wallclock_ms, a rank to break ties, tokens in and out, file, line."""
    (heapq.heappush if len(heap) < size else heapq.heappushpop)(heap, row)


def _rows(heap: list[tuple[Any, ...]], *names: str) -> list[dict[str, Any]]:
    return [
        dict(zip(names, labels, strict=True))
        | {
            "spend": spend_json(Amounts(tokens_in, tokens_out, cost, ms)),
            "file": file,
            "line": line,
        }
        for cost, ms, _, tokens_in, tokens_out, file, line, *labels in sorted(heap, reverse=True)
    ]
