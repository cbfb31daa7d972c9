"""Flow engines: a budget header goes in, and a journal comes out."""

from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.flow.driver import drive
from pytest_flowbudget._kinds.flow.judge import findings_of
from pytest_flowbudget._kinds.flow.subject import FlowSubject
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.design import Design, read_day_window
from pytest_flowbudget._kinds.steps.kind import StepKind
from pytest_flowbudget._kinds.steps.player import ScenarioPlayer


class FlowKind(StepKind):
    name, member = "flow", "run_flow"
    functions = {
        "run_flow": ("flow", "world"),
        "resume_flow": ("flow", "world"),
        "read_usage": ("cli", "text"),
        "total_spend": ("entries",),
        "lifetime": ("world",),
    }
    declarations = ("day_window", "cache_prices")
    opt_in = ("parallel", "pause", "cache")

    def load(self, implementation: Implementation) -> None:
        if implementation.member("create_guard") is not None:
            raise implementation.mistake(
                "it has both run_flow and create_guard. Make it two adapters."
            )
        if implementation.supports("pause") and implementation.member("resume_flow") is None:
            raise implementation.mistake('the feature "pause" needs resume_flow(flow, world)')
        # A flow is given no costs, and the only way to spell a day limit is in dollars.
        if not implementation.supports("pricing", "dollars"):
            implementation.unsupported |= {"dollars", "day"}
        self.keep(FlowSubject(implementation, Design(read_day_window(implementation))))

    def context(self, supervisor: Supervisor, settings: Settings) -> StepContext:
        player = ScenarioPlayer(
            supervisor, self.subject(supervisor.implementation), drive, findings_of
        )
        return StepContext(supervisor, settings, player)
