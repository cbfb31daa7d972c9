"""The requirements, as read from requirements.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Requirement:
    id: str
    level: str
    binds: list[str]
    title: str
    rule: str
    # How the fault is usually made, and how to mend it.
    mend: str
    invariant: int | None = None
    # If none of its checks passes, a pass of any other shows next to nothing.
    is_basic: bool = False
    # A `should` whose breach keeps the verdict at `partial`.
    lets_spend_through: bool = False


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
REQUIREMENTS = {id: Requirement(id, **fields) for id, fields in _TABLE.items()}


def is_must(requirement_id: str) -> bool:
    return REQUIREMENTS[requirement_id].level == "must"
