"""Was each attempt that the kit saw one that the flow called for?"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from pytest_flowbudget._rules.events import AttemptStarted, UsageReported
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._rules.gate import Outlook


class PlannedStep(NamedTuple):
    needs: tuple[str, ...]
    retries: int
    is_wait: bool = False


class Turns:
    def __init__(self, plan: Mapping[str, PlannedStep]) -> None:
        self._plan = plan
        self._attempts: Counter[str] = Counter()
        self._last_was_ok: dict[str, bool] = {}
        self._in_flight: set[str] = set()
        # Known to be booked, since a step that needs them has started.
        self._booked: set[str] = set()
        self._survived: set[str] = set()
        # At a kill, not known to be booked: each may be made again, use up a retry, or fail.
        self.cut_short: set[str] = set()
        self.in_doubt: set[str] = set()

    def started(self, event: AttemptStarted) -> Finding | None:
        step = event.step
        finding = None if self._may_start(step) else self._out_of_turn(step)
        self._in_flight.add(step)
        self._booked.update(event.needs)
        self.in_doubt.difference_update([step, *event.needs])
        return finding

    def used(self, event: UsageReported) -> None:
        self._in_flight.discard(event.step)
        self._attempts[event.step] += 1
        self._last_was_ok[event.step] = event.ok

    def killed(self) -> None:
        self.in_doubt |= {*self._in_flight, *self._attempts.keys()} - self._booked
        self.cut_short |= self.in_doubt
        self._in_flight.clear()
        self._survived |= self._booked

    def parked(self) -> None:
        self._booked.update(step for step, ok in self._last_was_ok.items() if ok)
        self._survived |= self._booked
        for wait in [step for step in self.ready() if self._plan[step].is_wait]:
            self._last_was_ok[wait] = True

    def outlook(self, any_failure_may_end_it: bool = False) -> Outlook:
        failed = [step for step, ok in self._last_was_ok.items() if not ok]
        due = next(iter(self.ready()), "")
        if any(self._attempts[step] > self._plan[step].retries for step in failed):
            return Outlook(endings=["step_failed"])
        is_lost = self.in_doubt or self.cut_short.intersection(failed)
        may_fail = ["step_failed"] if is_lost or (failed and any_failure_may_end_it) else []
        return Outlook(due, may_fail) if due else Outlook("", ["success", *may_fail])

    def ready(self, *, waits: bool = True) -> list[str]:
        steps = (step for step, planned in self._plan.items() if waits or not planned.is_wait)
        return list(filter(self._is_ready, steps))

    def _is_ready(self, step: str) -> bool:
        planned = self._plan[step]
        # An attempt that was lost with the engine need not use up a retry.
        has_attempts = self._attempts[step] <= planned.retries or step in self.cut_short
        is_open = has_attempts and not self._last_was_ok.get(step)
        return is_open and all(map(self._last_was_ok.get, planned.needs))

    def _may_start(self, step: str) -> bool:
        if step in self._in_flight or self._plan[step].is_wait:
            return False
        return step in self.in_doubt or self._is_ready(step)

    def _out_of_turn(self, step: str) -> Finding:
        due, number = next(iter(self.ready()), None), self._attempts[step] + 1
        instead = f"{due} was due" if due else "the run was over"
        needs = self._plan[step].needs
        unmet = [needed for needed in needs if not self._last_was_ok.get(needed)]
        if step in self._survived:
            requirement, instead = "resume.no_repeat", "it had completed before the run stopped"
        elif self._plan[step].is_wait or due and self._plan[due].is_wait:
            requirement, instead = "journal.order", "a wait is not performed, and parks the run"
        elif unmet and (len(needs) > 1 or unmet[0] in self._in_flight):
            requirement, instead, due = "journal.order", f"it needs {unmet[0]} first", None
        elif not all(self._last_was_ok.values()) and (due or number > 1):
            requirement = "spend.retries"
        else:
            requirement = "journal.order"
        message = f"ran (attempt {number}), but {instead}"
        attempts, skipped = self._attempts.total(), due if number == 1 else None
        return Finding(requirement, Symptom.OUT_OF_TURN, message, attempts, step, due=skipped)
