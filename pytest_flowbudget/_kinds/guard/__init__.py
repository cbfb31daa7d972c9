"""Guards: spend-limit libraries with no header and no journal."""

from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.guard.context import GuardContext
from pytest_flowbudget._kinds.guard.driver import drive
from pytest_flowbudget._kinds.guard.judge import findings_of
from pytest_flowbudget._kinds.guard.subject import GuardSubject
from pytest_flowbudget._kinds.steps.design import Design, read_day_window, read_dollar_step
from pytest_flowbudget._kinds.steps.kind import StepKind
from pytest_flowbudget._kinds.steps.player import ScenarioPlayer


class GuardKind(StepKind):
    name, member = "guard", "create_guard"
    functions = {"create_guard": ("limit", "world"), "lifetime": ("world",)}
    declarations = ("refusal_errors", "stops_at_limit", "day_window", "dollar_step", "cache_prices")
    opt_in = ("cache",)

    def load(self, implementation: Implementation) -> None:
        design = Design(
            read_day_window(implementation),
            bool(implementation.member("stops_at_limit")),
            read_dollar_step(implementation),
        )
        self.keep(GuardSubject(implementation, design))

    def context(self, supervisor: Supervisor, settings: Settings) -> GuardContext:
        player = ScenarioPlayer(
            supervisor, self.subject(supervisor.implementation), drive, findings_of
        )
        return GuardContext(supervisor, settings, player)
