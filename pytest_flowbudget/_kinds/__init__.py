"""The kinds of adapter. A new kind is a folder here, and a line in `KINDS`."""

from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._kinds.calls import AgentKind, ClientKind
from pytest_flowbudget._kinds.flow import FlowKind
from pytest_flowbudget._kinds.guard import GuardKind
from pytest_flowbudget._kinds.tally import TallyKind

KINDS: tuple[Kind, ...] = (
    FlowKind(),
    GuardKind(),
    TallyKind(),
    AgentKind(),
    ClientKind(),
)
FUNCTIONS = {name: arguments for kind in KINDS for name, arguments in kind.functions.items()}
FEATURES = tuple(
    dict.fromkeys(feature for kind in KINDS for feature in kind.features + kind.opt_in)
)
