"""One way in which an implementation broke the contract."""

import textwrap
from dataclasses import dataclass
from typing import Any

from pytest_flowbudget._values.text import printable_lines
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must

_FLAKY = "This failure does not repeat: the same scenario also passed. Its cause is unknown."


@dataclass(frozen=True)
class Failure:
    requirements: tuple[str, ...]
    message: str
    scenario: dict[str, Any] | None = None
    chart: dict[str, Any] | None = None
    # False if the same scenario, played again, did not always fail so.
    repeats: bool = True
    # How much got through, in multiples of the limit. Infinite where that has no bound.
    overspend: float = 0
    # The same in words, for the summary.
    amount: str = ""

    @property
    def is_must(self) -> bool:
        return any(map(is_must, self.requirements))

    @property
    def text(self) -> str:
        titles = [f"{id}: {REQUIREMENTS[id].title}" for id in self.requirements]
        message = self.message if self.repeats else f"{_FLAKY}\n{self.message}"
        return "\n".join([*titles, textwrap.indent(printable_lines(message), "  ")])
