"""What flows and guards share as kinds."""

from typing import Any

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._kinds.steps.scenario_json import from_json
from pytest_flowbudget._kinds.steps.subject import Subject


class StepKind(Kind):
    features = ("dollars", "tokens", "wallclock", "day", "pricing", "clock", "restart", "retries")
    scenario_kind = "flow"

    def keep(self, subject: Subject) -> None:
        subject.implementation.declared[self.name] = subject
        subject.implementation.designs[self.name] += subject.design.departures()

    def subject(self, implementation: Implementation) -> Subject:
        subject: Subject = implementation.declared[self.name]
        return subject

    def read_scenario(self, document: dict[str, Any]) -> Any:
        return from_json(document)
