"""What the world's ledger saw of a run, and what the implementation said of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Step
from pytest_flowbudget._values.errors import Crash


class Performed(NamedTuple):
    step: Step
    number: int
    attempt: Attempt
    model: str | None
    start_ms: int
    end_ms: int


@dataclass
class Observation:
    run: Run
    start_ms: int = 0
    real_duration_ms: int = 0
    performed: list[Performed] = field(default_factory=list)
    probes: list[str] = field(default_factory=list)
    killed: bool = False
    crash: Crash | None = None
    reason: str | None = None
    # Flows only.
    refusals: list[dict[str, Any]] = field(default_factory=list)
    journal: list[dict[str, Any]] = field(default_factory=list)
    refusal: Any = None
    # Guards only: `spent()` after each charge, by dimension, in the kit's units.
    spent: list[dict[str, float]] = field(default_factory=list)
    can_be_asked: bool = True
    relented: bool = False
    how_it_refused: str = ""
