"""One run of a flow: ask the gate, do an attempt, book it."""

import contextvars
import copy
import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from pytest_flowbudget.engine._account import Account
from pytest_flowbudget.engine._attempt import Attempt, AttemptLike, read_report
from pytest_flowbudget.engine._days import day_around
from pytest_flowbudget.engine._errors import JournalError, ResumeError
from pytest_flowbudget.engine._journal import Booking, Entry, Journal, RunKey
from pytest_flowbudget.engine._preflight import Flow, limit_of
from pytest_flowbudget.engine._schedule import Schedule, Step, Task


@dataclass(frozen=True)
class EngineSettings:
    worker: Callable[[Step], AttemptLike]
    zone: tzinfo | None
    now_ms: Callable[[], int]
    stopwatch_ms: Callable[[], int]
    max_workers: int


class ActiveRun:
    """Its state changes only under the journal's lock, so attempts may end on any thread."""

    def __init__(
        self, settings: EngineSettings, journal: Journal, flow: Flow, schedule: Schedule
    ) -> None:
        self.entries: list[Entry] = []
        self._settings = settings
        self._journal = journal
        self._schedule = schedule
        self._header = {"budget": copy.copy(flow["budget"])} if "budget" in flow else {}
        self._account = Account(limit_of(flow))
        self._key = RunKey(flow["name"], 0, os.urandom(16).hex())
        self._is_held = False
        self._refusal: dict[str, Any] | None = None
        self._worker_error: BaseException | None = None
        self._performing = 0

    def start(self) -> None:
        with self._journal.transaction():
            entry = self._entry("run.started", flow=self._key.flow, **self._header)
            self._key = self._journal.start(entry)
            self.entries.append(entry)
            self._hold()

    def resume(self, run_id: str | None) -> None:
        """Take over an unfinished run, and end the attempts and waits that it left open."""
        with self._journal.transaction():
            key = self._journal.last_unfinished(self._key.flow, run_id)
            if key is None:
                which = "run" if run_id is None else f"run {run_id!r}"
                raise ResumeError(
                    f"flow {self._key.flow!r} has no unfinished {which} in this journal; "
                    "a finished run cannot be resumed"
                )
            self._key = key
            self._hold()
            self._replay(self._journal.history(key))
            self._append("run.resumed", flow=key.flow)
            for task in self._schedule.tasks:
                if task.running:
                    is_wait = task.step["type"] == "wait"
                    self._book(task, Attempt(ok=is_wait), 0, crashed=not is_wait)

    def execute(self) -> str:
        """Run what can be run. Returns why it stopped."""
        if self._schedule.is_graph and self._settings.max_workers > 1:
            self._run_in_pool()
        else:
            while task := self._spawn():
                self._perform(task)
        with self._journal.transaction():
            reason = self._end()
            self._journal.holds.remove(self._key.number)
            self._is_held = False
        if self._worker_error:
            raise self._worker_error
        return reason

    def abandon(self) -> None:
        """Let others resume the run; but not while a thread is still at one of its steps."""
        with self._journal.lock:
            if self._is_held and not self._performing:
                self._journal.holds.release(self._key.number)

    def _hold(self) -> None:
        self._is_held = self._journal.holds.take(self._key.number)
        if not self._is_held:
            raise self._cannot_resume("it is still running, in this process or another")

    def _replay(self, history: list[tuple[Entry, Booking | None]]) -> None:
        started = history[0][0]
        if limit_of(started) != limit_of(self._header):
            then, now = started.get("budget"), self._header.get("budget")
            raise self._cannot_resume(f"its budget was {then!r}, and the flow's is {now!r}")
        to_do: dict[str, deque[Task]] = {}  # Without `needs`, several steps may have one id.
        for task in self._schedule.tasks:
            to_do.setdefault(task.id, deque()).append(task)
        for entry, booking in history:
            self.entries.append(entry)
            if entry["type"] == "step.spawned":
                tasks = to_do.get(entry["id"])
                if not tasks or tasks[0].needs_left:
                    raise self._cannot_resume(f"the flow has changed at step {entry['id']!r}")
                self._schedule.started(tasks[0])
            elif booking:
                ok, tasks = entry["status"] == "success", to_do[entry["id"]]
                self._schedule.ended(tasks[0], ok=ok, crashed="crashed" in entry)
                self._account.restore(entry["id"], booking)
                if ok:
                    tasks.popleft()

    def _cannot_resume(self, why: str) -> ResumeError:
        key = self._key
        return ResumeError(f"run {key.run_id} of flow {key.flow!r} cannot be resumed: {why}")

    def _run_in_pool(self) -> None:
        from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

        size = self._settings.max_workers
        running: set[Future[None]] = set()
        # Leaving the pool waits for its attempts, so they are booked after a Ctrl-C too.
        with ThreadPoolExecutor(size, "flowbudget-step") as pool:
            while True:
                while len(running) < size and (task := self._spawn()):
                    running.add(pool.submit(contextvars.copy_context().run, self._perform, task))
                if not running:
                    return
                ended, running = wait(running, return_when=FIRST_COMPLETED)
                for attempt in ended:
                    attempt.result()

    def _spawn(self) -> Task | None:
        """Ask the gate and journal the start as one act, so that nobody can book in between."""
        with self._journal.lock:
            task = self._schedule.next_ready()
            if task is None or self._refusal or self._worker_error or self._schedule.has_failed:
                return None
            with self._journal.transaction():
                return task if self._admit([task]) else None

    def _admit(self, tasks: list[Task]) -> bool:
        at_ms = self._now_ms()
        if self._account.is_daily:
            today = day_around(at_ms, self._settings.zone)
            self._account.set_day(today, self._journal.day_total(self._key.flow, today))
        if self._account.exceeded:
            self._refusal = self._account.refusal(self._header["budget"])
            return False
        for task in tasks:
            self._schedule.started(task)
            needs = {"needs": [each.id for each in task.needs]} if self._schedule.is_graph else {}
            self._append("step.spawned", at_ms=at_ms, id=task.id, attempt=task.attempts, **needs)
        return True

    def _perform(self, task: Task) -> None:
        with self._journal.lock:
            self._performing += 1
        started_ms = self._settings.stopwatch_ms()
        error: BaseException | None
        try:
            attempt, error = read_report(self._settings.worker(dict(task.step)))
        except BaseException as raised:
            attempt, error = Attempt(ok=False), raised
        wallclock_ms = max(int(self._settings.stopwatch_ms() - started_ms), 0)
        with self._journal.lock:
            self._performing -= 1
            self._worker_error = self._worker_error or error
            try:
                with self._journal.transaction():
                    self._book(task, attempt, wallclock_ms)
            except JournalError as unbooked:
                unbooked.add_note(f"Step {task.id!r} was made, and is not booked: {attempt}")
                self._worker_error = unbooked  # So that no other branch goes on.
                raise

    def _book(self, task: Task, attempt: Attempt, wallclock_ms: int, crashed: bool = False) -> None:
        fields: dict[str, Any] = {"status": "success" if attempt.ok else "failed"}
        if model := task.step["model"]:
            fields["model"] = model
            if attempt.tokens_input is None or attempt.tokens_output is None:
                fields["usage_unknown"] = True
        else:
            attempt = Attempt(attempt.ok)
        if crashed:
            fields["crashed"] = True
        spend = self._account.charge(model, attempt, wallclock_ms)
        fields["spend"] = spend.as_json()
        if attempt.tokens_cache_read or attempt.tokens_cache_write:
            fields["spend"]["tokens_cache_read"] = attempt.tokens_cache_read
            fields["spend"]["tokens_cache_write"] = attempt.tokens_cache_write
        entry = self._entry("step.completed", id=task.id, attempt=task.attempts, **fields)
        # A step that spans midnight counts on the day it completed.
        day = day_around(entry["at_ms"], self._settings.zone)
        self._account.add(task.id, self._journal.book(self._key, entry, day, spend))
        self.entries.append(entry)
        self._schedule.ended(task, ok=attempt.ok, crashed=crashed)
        if self._refusal and self._account.exceeded:
            self._refusal = self._account.refusal(self._header["budget"])

    def _end(self) -> str:
        if self._worker_error or self._schedule.has_failed:
            return self._complete("step_failed")
        # A wait starts only as the run parks, so that resuming after a crash never passes one.
        waits = self._schedule.ready_waits()
        if waits and not self._refusal and self._admit(waits):
            self._append("run.parked", steps=[task.id for task in waits])
            return "parked"
        if self._refusal:
            return self._complete("budget_exceeded", refusal=self._refusal)
        return self._complete("success")

    def _complete(self, reason: str, **fields: Any) -> str:
        entry = self._entry("run.completed", completionReason=reason, **fields)
        self._journal.finish(self._key, entry)
        self.entries.append(entry)
        return reason

    def _append(self, type: str, **fields: Any) -> None:
        entry = self._entry(type, **fields)
        self._journal.append(self._key, entry)
        self.entries.append(entry)

    def _entry(self, type: str, at_ms: int | None = None, **fields: Any) -> Entry:
        at_ms = self._now_ms() if at_ms is None else at_ms
        return {"type": type, "run_id": self._key.run_id, "at_ms": at_ms, **fields}

    def _now_ms(self) -> int:
        return int(self._settings.now_ms())
