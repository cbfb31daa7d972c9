"""What a rule sees, before anybody asks why."""

import enum
from dataclasses import dataclass


class Symptom(enum.Enum):
    # The requirement that the rule named needs no diagnosis.
    PLAIN = enum.auto()
    CRASHED = enum.auto()
    REFUSED_A_RIGHT_HEADER = enum.auto()
    RAN_UNPRICED = enum.auto()
    # The order of steps, as they ran and as the journal has them.
    OUT_OF_TURN = enum.auto()
    OUT_OF_ORDER = enum.auto()
    # The gate.
    OVERRAN = enum.auto()
    STOPPED_EARLY = enum.auto()
    ADMITTED = enum.auto()
    RETRIED = enum.auto()
    MISREPORTED = enum.auto()
    WRONG_REFUSAL = enum.auto()
    # The spend that was recorded.
    WRONG_ENTRY = enum.auto()
    WRONG_TOTAL = enum.auto()


class Part(enum.Enum):
    """Which part of an entry, or of a refusal, is wrong."""

    STATUS = enum.auto()
    DURATION = enum.auto()
    SHAPE = enum.auto()
    STEP = enum.auto()
    TOTALS = enum.auto()
    LIMIT = enum.auto()
    WINDOW = enum.auto()


# A start past the limit that breaks only a `should`.
ADVISORIES = (Symptom.ADMITTED, Symptom.RETRIED)
WRONG_STOPS = (Symptom.OVERRAN, Symptom.STOPPED_EARLY, *ADVISORIES)
_NAMED_BY_THE_RULE = (Symptom.PLAIN, Symptom.OUT_OF_TURN, Symptom.OUT_OF_ORDER, Symptom.WRONG_ENTRY)


@dataclass(frozen=True)
class Finding:
    """`requirement` is the most general one broken; a diagnosis looks for a more specific one.

    `attempts` counts those that ended before the decision, or up to and including the wrong entry.
    """

    requirement: str
    symptom: Symptom
    message: str
    attempts: int = 0
    step: str = ""
    # For a step out of turn: the one that was due instead.
    due: str | None = None
    part: Part | None = None
    # Which total or limit is wrong, and what it was claimed to be, in the kit's units.
    dimension: str = ""
    claimed: int = 0
    too_low: bool = False
    # Of an overrun: the implementation's own count was past the limit too, so no miscount hides it.
    by_its_own_count: bool = False
    # Which run of a scenario, and whether an earlier finding accounts for this one.
    run: int = 0
    is_secondary: bool = False

    def is_like(self, other: "Finding") -> bool:
        if self.symptom in _NAMED_BY_THE_RULE:
            return (self.symptom, self.requirement) == (other.symptom, other.requirement)
        return (self.symptom, self.part) == (other.symptom, other.part)
