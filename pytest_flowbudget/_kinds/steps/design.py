"""How an implementation says that it departs from the contract on purpose."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._values.amounts import decimal_text
from pytest_flowbudget._values.entries import is_amount
from pytest_flowbudget._values.text import brief

_DAYS = {"local": "", "utc": "its day is the UTC day", "24h": "its day is a 24-hour window"}
_LARGEST_DOLLAR_STEP = 100


@dataclass(frozen=True)
class Design:
    day_window: str = "local"
    stops_at_limit: bool = False
    # In microdollars.
    dollar_step: int = 1

    def unit(self, dimension: str) -> int:
        """The least by which two limits can differ."""
        return self.dollar_step if dimension == "dollars" else 1

    def headroom(self, dimension: str) -> int:
        """How far above a total a limit must be, for a run to go on at that total."""
        return self.unit(dimension) if self.stops_at_limit else 0

    def departures(self) -> Iterator[str]:
        if self.day_window != "local":
            yield _DAYS[self.day_window]
        if self.stops_at_limit:
            yield "it stops at a total equal to its limit"
        if self.dollar_step > 1:
            yield f"it counts dollars in steps of ${decimal_text(self.dollar_step)}"


def read_day_window(implementation: Implementation) -> str:
    declared = implementation.member("day_window")
    if declared is not None and declared not in list(_DAYS):
        raise implementation.mistake(
            f'day_window must be "local", "utc" or "24h", not {brief(declared)}'
        )
    return declared or "local"


def read_dollar_step(implementation: Implementation) -> int:
    declared = implementation.member("dollar_step")
    if declared is None:
        return 1
    if is_amount("dollars", declared) and 0 < declared <= _LARGEST_DOLLAR_STEP:
        microdollars = Decimal(repr(float(declared))) * 1_000_000
        if microdollars % 1 == 0:
            return int(microdollars)
    raise implementation.mistake(
        f"dollar_step must be whole microdollars, up to ${_LARGEST_DOLLAR_STEP}, such as "
        f'Decimal("0.01"), not {brief(declared)}'
    )
