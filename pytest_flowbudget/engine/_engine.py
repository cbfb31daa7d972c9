"""The engine as its users see it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TextIO
from zoneinfo import ZoneInfo

from pytest_flowbudget.engine._attempt import AttemptLike
from pytest_flowbudget.engine._database import Fsync
from pytest_flowbudget.engine._journal import Journal
from pytest_flowbudget.engine._preflight import Flow, refusals_of, resolved_steps
from pytest_flowbudget.engine._run import ActiveRun, EngineSettings
from pytest_flowbudget.engine._schedule import Schedule, Step


@dataclass(frozen=True)
class RunResult:
    """`reason` is the run's `completionReason`, or `"parked"` at a `wait`.

    A run refused at preflight has `refusals`, an empty `journal` and no `reason`.
    """

    refusals: list[dict[str, Any]]
    journal: list[dict[str, Any]]
    reason: str | None

    @property
    def run_id(self) -> str | None:
        return self.journal[0]["run_id"] if self.journal else None


class Engine:
    """Runs flows under their budget headers.

    `worker(step)` does one attempt; the step's `model` is the one in force. It is called on the
    caller's thread, or, in a flow with `needs`, on up to `max_workers` threads for each run.
    With no `journal` path, the journal lives in memory. The zone and the clock are the machine's
    unless given. A killed process loses nothing that was booked. To a power cut, `fsync=False`
    may lose the last steps, and `fsync="never"` the whole journal.
    """

    def __init__(
        self,
        worker: Callable[[Step], AttemptLike],
        journal: str | os.PathLike[str] | None = None,
        *,
        default_model: str | None = None,
        zone: str | None = None,
        now_ms: Callable[[], int] | None = None,
        probe: Callable[[str], object] | None = None,
        fsync: Fsync = True,
        max_workers: int = 4,
    ) -> None:
        if type(max_workers) is not int or max_workers < 1:
            raise ValueError(f"max_workers is a whole number, 1 or more, not {max_workers!r}")
        self._settings = EngineSettings(
            worker,
            None if zone is None else ZoneInfo(zone),
            now_ms or (lambda: time.time_ns() // 1_000_000),
            # The real clock can be set back while a step runs, so durations use the monotonic one.
            now_ms or (lambda: time.monotonic_ns() // 1_000_000),
            max_workers,
        )
        self._default_model = default_model
        self._probe = probe
        self._journal = Journal(journal, fsync)

    def run(self, flow: Flow) -> RunResult:
        """Start a new run. A worker's exception is journalled as a failure, then raised."""
        return self._execute(flow, ActiveRun.start)

    def resume(self, flow: Flow, run_id: str | None = None) -> RunResult:
        """Go on with the flow's last unfinished run, or with `run_id`: after a kill, or a `wait`.

        The result has the run's entries from its start. Raises `ResumeError` if there is no such
        run, if a live engine has it, or if the flow no longer fits it.
        """
        return self._execute(flow, lambda run: run.resume(run_id))

    def export(self, file: TextIO) -> None:
        """Write the whole journal as JSON Lines."""
        with self._journal.lock:
            file.writelines(f"{line}\n" for line in self._journal.lines())

    def close(self) -> None:
        self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _execute(self, flow: Flow, begin: Callable[[ActiveRun], None]) -> RunResult:
        steps = resolved_steps(flow, self._default_model)
        schedule = Schedule(steps)
        if refusals := refusals_of(flow, steps):
            return RunResult(refusals, [], None)
        if self._probe:
            for model in dict.fromkeys(step["model"] for step in steps if step["model"]):
                self._probe(model)
        run = ActiveRun(self._settings, self._journal, flow, schedule)
        try:
            begin(run)
            return RunResult([], run.entries, run.execute())
        finally:
            run.abandon()
