"""One run as the kit saw it, and as the implementation told it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_flowbudget._kinds.steps.scenario import FlowRun, Step, StepAttempt
from pytest_flowbudget._rules.events import Event, Refused, RunEnded, TotalsReported
from pytest_flowbudget._values.errors import Crash


class Performed(NamedTuple):
    """An attempt in the scenario's own terms, from which experiments and tables are made."""

    step: Step
    number: int
    attempt: StepAttempt
    model: str | None
    start_ms: int
    end_ms: int
    was_killed: bool = False


@dataclass
class RunRecord:
    run: FlowRun
    seen: list[Event] = field(default_factory=list)
    claimed: list[Event] = field(default_factory=list)
    # One for each `UsageReported` that was seen.
    performed: list[Performed] = field(default_factory=list)
    start_ms: int = 0
    real_duration_ms: int = 0
    used_commands: bool = False
    # Killed, and never resumed.
    killed: bool = False
    crash: Crash | None = None
    # A flow engine's entries, as they came.
    journal: list[dict[str, Any]] = field(default_factory=list)
    # A guard's: whether it has `allows`, and whether it allowed a step after refusing one.
    can_be_asked: bool = True
    relented: bool = False
    how_it_refused: str = ""

    @property
    def end_ms(self) -> int:
        return self.performed[-1].end_ms if self.performed else self.start_ms

    @property
    def ending(self) -> RunEnded:
        endings = (event for event in reversed(self.claimed) if isinstance(event, RunEnded))
        return next(endings, RunEnded(None, None, None))

    @property
    def refusals(self) -> list[dict[str, Any]]:
        return [event.refusal for event in self.claimed if isinstance(event, Refused)]

    @property
    def reported_totals(self) -> list[dict[str, float]]:
        return [event.totals for event in self.claimed if isinstance(event, TotalsReported)]
