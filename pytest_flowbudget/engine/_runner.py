"""Running a flow: ask the gate, do an attempt, book it."""

from __future__ import annotations

import os
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self, TextIO
from zoneinfo import ZoneInfo

from pytest_flowbudget.engine._days import day_around
from pytest_flowbudget.engine._journal import Journal
from pytest_flowbudget.engine._meter import Meter, Spend
from pytest_flowbudget.engine._preflight import Flow, limit_of, preflight, resolved_steps

_Step = dict[str, Any]
_MOST_TOKENS = 2**40  # Far beyond any real attempt, and keeps a day's sums inside 64 bits.


@dataclass(frozen=True)
class Attempt:
    """What a worker reports. A token count of `None` means that the provider gave none."""

    ok: bool = True
    tokens_input: int | None = None
    tokens_output: int | None = None


class _AttemptLike(Protocol):
    @property
    def ok(self) -> bool: ...
    @property
    def tokens_input(self) -> int | None: ...
    @property
    def tokens_output(self) -> int | None: ...


@dataclass(frozen=True)
class RunResult:
    """A run refused at preflight has `refusals`, an empty `journal` and no `reason`."""

    refusals: list[dict[str, Any]]
    journal: list[dict[str, Any]]
    reason: str | None


class Engine:
    """Runs flows under their budget headers.

    `worker(step)` does one attempt; the step's `model` is the one in force. With no `journal`
    path, the journal lives in memory. The zone and the clock are the machine's unless given.
    `fsync=False` is faster, and still survives a killed process, but not a power cut.
    """

    def __init__(
        self,
        worker: Callable[[_Step], _AttemptLike],
        journal: str | os.PathLike[str] | None = None,
        *,
        default_model: str | None = None,
        zone: str | None = None,
        now_ms: Callable[[], int] | None = None,
        probe: Callable[[str], object] | None = None,
        fsync: bool = True,
    ) -> None:
        self._worker = worker
        self._default_model = default_model
        self._zone = None if zone is None else ZoneInfo(zone)
        self._now_ms = now_ms or (lambda: time.time_ns() // 1_000_000)
        # The real clock can be set back while a step runs, so durations use the monotonic one.
        self._stopwatch_ms = now_ms or (lambda: time.monotonic_ns() // 1_000_000)
        self._probe = probe
        self._journal = Journal(journal, fsync)
        self._journal_lock = threading.Lock()

    def run(self, flow: Flow) -> RunResult:
        """Run the flow once. A worker's exception is journalled as a failure, then raised."""
        if refusals := preflight(flow, self._default_model):
            return RunResult(refusals, [], None)
        steps = resolved_steps(flow, self._default_model)
        if self._probe:
            for model in dict.fromkeys(step["model"] for step in steps if step["model"]):
                self._probe(model)
        run = _Run(self, flow)
        return RunResult([], run.entries, run.execute(steps))

    def export(self, file: TextIO) -> None:
        """Write the whole journal as JSON Lines."""
        with self._journal_lock:
            file.writelines(f"{line}\n" for line in self._journal.lines())

    def close(self) -> None:
        self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Run:
    def __init__(self, engine: Engine, flow: Flow) -> None:
        self.entries: list[dict[str, Any]] = []
        self._engine = engine
        self._journal = engine._journal
        self._flow = flow
        self._run_id = uuid.uuid4().hex
        self._limit = limit_of(flow)
        self._meter = Meter(self._limit)
        self._last_step_id: str | None = None

    def execute(self, steps: list[_Step]) -> str:
        header = {"budget": self._flow["budget"]} if "budget" in self._flow else {}
        self._write("run.started", flow=self._flow["name"], **header)
        for step in steps:
            for number in range(1, step["retries"] + 2):
                if not self._spawn(step, number):
                    return self._complete("budget_exceeded", refusal=self._refusal())
                if self._attempt(step, number):
                    break
            else:
                return self._complete("step_failed")
        return self._complete("success")

    def _spawn(self, step: _Step, number: int) -> bool:
        """Ask the gate and journal the start as one act, so that other processes cannot slip in."""
        with self._engine._journal_lock, self._journal.transaction():
            entry = self._entry("step.spawned", id=step["id"], attempt=number)
            if self._limit.window == "day":
                today = day_around(entry["at_ms"], self._engine._zone)
                self._meter.set_totals(self._journal.day_total(self._flow["name"], today))
            if self._meter.exceeded():
                return False
            self._journal.append(entry)
        self.entries.append(entry)
        return True

    def _attempt(self, step: _Step, number: int) -> bool:
        started_ms = self._engine._stopwatch_ms()
        try:
            attempt = _checked(self._engine._worker(dict(step)))
        except BaseException:
            self._book(step, number, Attempt(ok=False), started_ms)
            self._complete("step_failed")
            raise
        self._book(step, number, attempt, started_ms)
        return attempt.ok

    def _book(self, step: _Step, number: int, attempt: Attempt, started_ms: int) -> None:
        wallclock_ms = max(self._engine._stopwatch_ms() - started_ms, 0)
        fields: dict[str, Any] = {"status": "success" if attempt.ok else "failed"}
        tokens_input = tokens_output = 0
        if step["model"]:
            fields["model"] = step["model"]
            tokens_input, tokens_output = attempt.tokens_input or 0, attempt.tokens_output or 0
            if attempt.tokens_input is None or attempt.tokens_output is None:
                fields["usage_unknown"] = True
        cost = self._meter.charge(step["model"], tokens_input, tokens_output, wallclock_ms)
        spend = Spend(tokens_input, tokens_output, cost, wallclock_ms)
        with self._engine._journal_lock, self._journal.transaction():
            entry = self._entry(
                "step.completed", id=step["id"], attempt=number, **fields, spend=spend.as_json()
            )
            # A step that spans midnight counts on the day it completed.
            day = day_around(entry["at_ms"], self._engine._zone)
            self._journal.book(entry, self._flow["name"], day, spend)
        self.entries.append(entry)
        self._last_step_id = step["id"]

    def _refusal(self) -> dict[str, Any]:
        crosser = "earlier runs" if self._last_step_id is None else f"step {self._last_step_id!r}"
        return {
            "kind": "budget_exceeded",
            "message": f"{crosser} took the spend past the budget {self._flow['budget']!r}",
            "step": self._last_step_id,
            "totals": self._meter.totals().as_json(),
            "limit": self._limit.as_json(),
        }

    def _complete(self, reason: str, **fields: Any) -> str:
        self._write("run.completed", completionReason=reason, **fields)
        return reason

    def _write(self, type: str, **fields: Any) -> None:
        with self._engine._journal_lock, self._journal.transaction():
            entry = self._entry(type, **fields)
            self._journal.append(entry)
        self.entries.append(entry)

    def _entry(self, type: str, **fields: Any) -> dict[str, Any]:
        return {"type": type, "run_id": self._run_id, "at_ms": self._engine._now_ms(), **fields}


def _checked(reported: _AttemptLike) -> Attempt:
    attempt = Attempt(bool(reported.ok), reported.tokens_input, reported.tokens_output)
    for count in (attempt.tokens_input, attempt.tokens_output):
        if count is not None and (type(count) is not int or not 0 <= count <= _MOST_TOKENS):
            raise ValueError(f"the worker reported {count!r} tokens: a count is a whole number")
    return attempt
