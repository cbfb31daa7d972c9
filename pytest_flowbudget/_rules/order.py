"""Are a journal's entries in an order that could have happened?"""

from collections.abc import Collection, Iterator

from pytest_flowbudget._rules.events import AttemptStarted, RunEnded, SpendBooked
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.entries import ENDINGS, is_new_verb
from pytest_flowbudget._values.text import brief


class JournalOrder:
    """`cut_short` are the steps that a kill may have left with a spawn and no completion.

    With `may_need_waits`, a step that another needs may be a wait, which owes no entries.
    """

    def __init__(self, cut_short: Collection[str] = (), may_need_waits: bool = False) -> None:
        self._cut_short, self._may_need_waits = cut_short, may_need_waits
        self.open: dict[str, None] = {}
        self.statuses: dict[str, object] = {}
        # For each step that another needed, which one that was.
        self.needed_by: dict[str, str] = {}

    def started(self, event: AttemptStarted) -> Finding | None:
        step = event.step
        if type(step) is not str:
            return _out_of_order("a step.spawned has no id")
        self.open[step] = None
        if self.statuses.get(step) == "success":
            return _out_of_order(f"{brief(step)} is spawned again after it succeeded")
        if step in self.needed_by:
            return self._too_late(step, "is spawned")
        for needed in event.needs:
            self.needed_by[needed] = step
            if needed in self.open or needed not in self.statuses:
                if self._may_need_waits and (needed not in self.open or needed in self._cut_short):
                    continue
                return _out_of_order(f"{brief(step)} is spawned before {brief(needed)} completes")
            if self.statuses[needed] == "failed":
                return _out_of_order(f"{brief(step)} is spawned after {brief(needed)} failed")
        return None

    def booked(self, event: SpendBooked) -> Finding | None:
        step, status = event.step, event.status
        if type(step) is not str:
            return _out_of_order("a step.completed has no id")
        # One spawn may serve all of a step's attempts.
        is_due = step in self.open or self.statuses.get(step, "success") != "success"
        self.open.pop(step, None)
        self.statuses[step] = status
        if not is_due:
            return _out_of_order(f"{brief(step)} completes, but no attempt of it was spawned")
        if step in self.needed_by:
            return self._too_late(step, "completes")
        if status != "success" and status != "failed" and status is not None:
            return _out_of_order(f"{brief(step)} has the status {brief(status)}")
        return None

    def resumed(self) -> None:
        self._cut_short = {*self._cut_short, *self.open}

    def forget(self, steps: Collection[str]) -> None:
        """These ids may be used again."""
        for step in steps:
            self.statuses.pop(step, None)
            self.needed_by.pop(step, None)

    def ended(self, event: RunEnded) -> Finding | None:
        if not isinstance(event.reason, str):
            return _out_of_order("run.completed has no completionReason")
        for step in self.open if event.reason in ENDINGS else ():
            if step not in self._cut_short:
                return _out_of_order(f"{brief(step)} is spawned, but never completes")
        return None

    def _too_late(self, step: str, what: str) -> Finding:
        later = brief(self.needed_by[step])
        return _out_of_order(f"{brief(step)} {what} after {later}, which needs it, was spawned")


def after_the_end(entry_type: str) -> Finding:
    return _out_of_order(f"{entry_type} comes after the run's last run.completed")


def verb_findings(entry_type: object) -> Iterator[Finding]:
    if is_new_verb(str(entry_type)):
        message = f"the journal has an entry of type {brief(entry_type)}"
        yield Finding("journal.no_new_verb", Symptom.PLAIN, message)


def _out_of_order(message: str) -> Finding:
    return Finding("journal.order", Symptom.OUT_OF_ORDER, message)
