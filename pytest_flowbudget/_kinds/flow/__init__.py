"""Flow engines: a budget header goes in, and a journal comes out."""

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.kind import StepKind


class FlowKind(StepKind):
    name, member = "flow", "run_flow"
    functions = {
        "run_flow": ("flow", "world"),
        "read_usage": ("cli", "text"),
        "total_spend": ("entries",),
        "lifetime": ("world",),
    }

    def load(self, implementation: Implementation) -> None:
        if implementation.member("create_guard") is not None:
            raise implementation.mistake(
                "it has both run_flow and create_guard. Make it two adapters."
            )
        # A flow is given no costs, and the only way to spell a day limit is in dollars.
        if not implementation.supports("pricing", "dollars"):
            implementation.unsupported |= {"dollars", "day"}
