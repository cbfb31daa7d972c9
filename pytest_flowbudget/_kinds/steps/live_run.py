"""One run in progress: its attempts start, wait for their release, and end."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from pytest_flowbudget._kinds.steps.clock import Clock
from pytest_flowbudget._kinds.steps.record import Performed, RunRecord
from pytest_flowbudget._kinds.steps.scenario import Scenario, Step, StepAttempt
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.events import AttemptStarted, RunKilled, RunResumed, UsageReported
from pytest_flowbudget._rules.turns import Turns
from pytest_flowbudget._values.amounts import Amounts, CostRange

# What an engine that reads the real clock may add to an attempt.
_REAL_CLOCK_SLACK_MS = 50
_ANY_TIME_MS = 10**30
# No race needs more, so it is not worth a long wait to learn the size of an engine's pool.
_ENOUGH_IN_FLIGHT = 3
_TO_WAKE_S = 1.0


@dataclass(eq=False)
class _Flight:
    step: Step
    number: int
    start_ms: int
    result: Performed | None = None


class LiveRun:
    """`on_kill` is called inside the attempt at which the scenario kills the engine."""

    def __init__(
        self,
        subject: Subject,
        scenario: Scenario,
        record: RunRecord,
        clock: Clock,
        on_kill: Callable[[], None],
        on_wait: Callable[[float], None],
    ) -> None:
        self.record = record
        self.is_dead = self._has_ended = False
        self._subject, self._scenario, self._clock = subject, scenario, clock
        self._on_kill, self._on_wait = on_kill, on_wait
        self._run = run = record.run
        self._needs, self._is_parallel = run.working_needs(), run.is_parallel
        self._turns = Turns(run.planned_steps())
        self._attempts_made: Counter[str] = Counter()
        self._unrecorded: Counter[str] = Counter()
        self._flights: list[_Flight] = []
        # Released, but its thread has not run since. On a busy machine the next could overtake it.
        self._waking: _Flight | None = None
        self.lock = threading.Condition()
        self._changed_at, self._last_was_a_release = time.monotonic(), False
        self._total = Amounts()

    def attempts_of(self, step: Step) -> int:
        return self._attempts_made[step.id] + self._unrecorded[step.id]

    def perform(self, step: Step) -> Performed:
        """From any thread. In a parallel run, it blocks until the attempt's turn has come."""
        with self.lock:
            if self.is_dead:
                return self.unrecorded(step)
            flight = self._start(step)
            while flight.result is None:
                if self._is_parallel and (wait_s := self._wait_s()) > 0:
                    self._on_wait(wait_s)
                    self.lock.wait(wait_s)
                else:
                    first = min(self._flights, key=self._turn_of)
                    self._release(first)
                    self._waking = first if self._is_parallel else None
            if flight is self._waking:
                self._waking = None
                self._note_change(is_a_release=True)
            return flight.result

    def unrecorded(self, step: Step) -> Performed:
        """What a killed engine goes on to do never happened."""
        self._unrecorded[step.id] += 1
        number = self.attempts_of(step)
        return self._performed(_Flight(step, number, self._clock.now_ms()), step.attempt(number))

    def resume(self) -> None:
        with self.lock:
            self._release_all()
            if not self.is_dead:
                self._turns.parked()
            self.is_dead = False
            self._note_change(is_a_release=False)
            self._unrecorded.clear()
            self._clock.move_on(self._run.idle_ms)
            self.record.seen.append(RunResumed(self._clock.now_ms()))

    def end(self) -> None:
        with self.lock:
            if self._has_ended:
                return
            self._release_all()
            self.record.killed, self.is_dead, self._has_ended = self.is_dead, True, True
        self.record.real_duration_ms = self._clock.now_ms() - self.record.start_ms
        self._widen_times()

    def _start(self, step: Step) -> _Flight:
        self._attempts_made[step.id] += 1
        flight = _Flight(step, self._attempts_made[step.id], self._clock.now_ms())
        event = AttemptStarted(step.id, flight.start_ms, self._needs[step.id], step.uses_a_model)
        self.record.seen.append(event)
        self._flights.append(flight)
        self._turns.started(event)
        if self._is_parallel:
            took_s = time.monotonic() - self._changed_at
            self._subject.pace.note_start(
                took_s, len(self._flights), follows_a_release=self._last_was_a_release
            )
            self._note_change(is_a_release=False)
        return flight

    def _wait_s(self) -> float:
        if self._waking:
            return _TO_WAKE_S
        pace, flying = self._subject.pace, {flight.step.id for flight in self._flights}
        waited_s = time.monotonic() - self._changed_at
        if pace.is_full(len(flying)) or flying.issuperset(self._turns.ready(waits=False)):
            return pace.for_a_booking_s() - waited_s if self._last_was_a_release else 0
        is_over = self._run.limit is not None and self._run.limit.crossed_by(self._total)
        has_failed = self._turns.outlook().endings == ["step_failed"]
        may_start, has_enough = not is_over and not has_failed, len(flying) >= _ENOUGH_IN_FLIGHT
        is_expected = may_start and not has_enough
        wait_s = pace.for_a_start_s(is_expected=is_expected) - waited_s
        pace.has_waited_in_vain |= is_expected and wait_s <= 0
        if may_start and has_enough and wait_s <= 0:
            pace.note_full(len(flying))
        return wait_s

    def _turn_of(self, flight: _Flight) -> int:
        return (*self._run.release, *self._needs).index(flight.step.id)

    def _release_all(self) -> None:
        """Attempts that the engine did not wait for were paid for all the same."""
        while self._flights:
            self._release(min(self._flights, key=self._turn_of))

    def _release(self, flight: _Flight) -> None:
        position = len(self.record.performed) + 1
        if position == self._run.kill_at or position in self._run.resume_at:
            self._kill(will_resume=position != self._run.kill_at)
        else:
            self._flights.remove(flight)
            before_ms, attempt = self._clock.now_ms(), flight.step.attempt(flight.number)
            took_ms = self._clock.take(flight.start_ms, attempt.wallclock_ms)
            flight.result = self._performed(flight, replace(attempt, wallclock_ms=took_ms))
            self._note(flight.result, min(took_ms, self._clock.now_ms() - before_ms))
        if self._is_parallel:
            self._note_change(is_a_release=True)

    def _kill(self, *, will_resume: bool) -> None:
        self._on_kill()
        for flight in self._flights:
            attempt = flight.step.attempt(flight.number)
            flight.result = self._performed(flight, attempt)
            self._attempts_made[flight.step.id] -= 1
            self._unrecorded[flight.step.id] += 1
            if will_resume:  # It may then be booked as failed, with anything up to its spend.
                lost = flight.result._replace(attempt=replace(attempt, ok=False), was_killed=True)
                self._note(lost, attempt.wallclock_ms)
        self._flights.clear()
        self._turns.killed()
        for event in self.record.seen:
            if isinstance(event, UsageReported) and event.step in self._turns.in_doubt:
                event.is_in_doubt = True
        self.record.seen.append(RunKilled())
        self.is_dead = True

    def _performed(self, flight: _Flight, attempt: StepAttempt) -> Performed:
        model, now_ms = self._scenario.model_of(self._run, flight.step), self._clock.now_ms()
        return Performed(flight.step, flight.number, attempt, model, flight.start_ms, now_ms)

    def _note(self, done: Performed, alone_ms: int) -> None:
        """`alone_ms` is the part of its time that no attempt released before it has covered."""
        attempt, step = done.attempt, done.step
        least, most = self._subject.cost(attempt, done.model)
        cost = CostRange(least._replace(wallclock_ms=alone_ms), most)
        times_ms = (attempt.wallclock_ms, attempt.wallclock_ms)
        will_retry = not attempt.ok and done.number <= step.retries
        event = UsageReported(
            step.id, attempt.ok, done.model, done.end_ms, cost, times_ms, will_retry
        )
        self.record.seen.append(event)
        self.record.performed.append(done)
        self._turns.used(event)
        self._total = self._total.plus(cost.least)

    def _note_change(self, *, is_a_release: bool) -> None:
        self._changed_at, self._last_was_a_release = time.monotonic(), is_a_release
        self.lock.notify_all()

    def _widen_times(self) -> None:
        """An engine reads its clock before and after an attempt, and others may end in between."""
        is_real = not self._clock.is_virtual and self._subject.times_its_own_steps
        if not is_real and not self._is_parallel:
            return
        seen = self.record.seen
        for index, event in enumerate(seen):
            if isinstance(event, UsageReported):
                if is_real:
                    longest_ms = self.record.real_duration_ms + _REAL_CLOCK_SLACK_MS
                else:
                    longest_ms = self._latest_end_ms(index) - self._earliest_start_ms(event.step)
                longest_ms = max(longest_ms, event.times_ms[1])
                event.times_ms = (event.times_ms[0], _ANY_TIME_MS if is_real else longest_ms)
                event.cost = CostRange(
                    event.cost.least, event.cost.most._replace(wallclock_ms=longest_ms)
                )

    def _earliest_start_ms(self, step_id: str) -> int:
        ends = (d.end_ms for d in self.record.performed if d.step.id in self._needs[step_id])
        return max(ends, default=self.record.start_ms)

    def _latest_end_ms(self, index: int) -> int:
        """When a step that needs it started, or the run stopped."""
        seen = self.record.seen
        step_id, now_ms = getattr(seen[index], "step", None), self.record.start_ms
        for position, event in enumerate(seen):
            is_needed = isinstance(event, AttemptStarted) and step_id in event.needs
            if position > index and (is_needed or isinstance(event, RunResumed)):
                break
            now_ms = getattr(event, "at_ms", now_ms)
        return now_ms
