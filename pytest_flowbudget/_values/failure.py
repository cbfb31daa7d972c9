"""One way in which an implementation broke the contract."""

import textwrap
from dataclasses import dataclass
from typing import Any

from pytest_flowbudget._values.text import printable_lines
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must


@dataclass(frozen=True)
class Failure:
    requirements: tuple[str, ...]
    story: str
    scenario: dict[str, Any] | None = None
    chart: dict[str, Any] | None = None

    @property
    def is_must(self) -> bool:
        return any(map(is_must, self.requirements))

    @property
    def text(self) -> str:
        titles = [f"{id}: {REQUIREMENTS[id].title}" for id in self.requirements]
        return "\n".join([*titles, textwrap.indent(printable_lines(self.story), "  ")])
