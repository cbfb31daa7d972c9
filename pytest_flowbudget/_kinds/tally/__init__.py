"""Tallies: operations, played against a small model."""

import os
from typing import Any

from pytest_flowbudget._harness.context import CheckContext, Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.tally.context import TallyContext
from pytest_flowbudget._kinds.tally.scenario import from_json
from pytest_flowbudget._values.text import brief


class TallyKind(Kind):
    name, member, scenario_kind = "tally", "create_budget", "tally"
    functions = {
        "create_budget": None,
        "create_token_budget": None,
        "create_controller": (),
        "any_signal": ("signals",),
    }
    features = ("signal", "parent", "start", "clear", "id", "unwrapped")
    declarations = ("guide", "exports")

    def load(self, implementation: Implementation) -> None:
        if not implementation.supports("signal"):
            implementation.unsupported |= {"parent"}
        implementation.names("exports")
        guide = implementation.member("guide")
        if guide is None:
            return
        if not isinstance(guide, str | os.PathLike) or not os.path.isfile(guide):
            raise implementation.mistake(
                f"guide must be the path of a Markdown file, but there is none at {brief(guide)}. "
                "A relative path starts from the working directory."
            )
        implementation.declared["guide"] = os.path.abspath(guide)

    def context(self, supervisor: Supervisor, settings: Settings) -> CheckContext:
        return TallyContext(supervisor, settings)

    def read_scenario(self, document: dict[str, Any]) -> Any:
        return from_json(document)
