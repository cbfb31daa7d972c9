"""Guards: spend-limit libraries with no header and no journal."""

from pytest_flowbudget._kinds.steps.kind import StepKind


class GuardKind(StepKind):
    name, member = "guard", "create_guard"
    functions = {"create_guard": ("limit", "world"), "lifetime": ("world",)}
    declarations = ("refusal_errors", "stops_at_limit")
