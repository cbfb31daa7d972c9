"""What flows and guards share as kinds."""

from typing import Any

from pytest_flowbudget._harness.context import CheckContext, Settings
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario_json import from_json


class StepKind(Kind):
    features = ("dollars", "tokens", "wallclock", "day", "pricing", "clock", "restart", "retries")
    scenario_kind = "flow"

    def context(self, sandbox: Sandbox, settings: Settings) -> CheckContext:
        return StepContext(sandbox, settings)

    def read_scenario(self, document: dict[str, Any]) -> Any:
        return from_json(document)
