"""What the kit asks of a subject's process, and what comes back. All of it is pickled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.calls.scenario import CallStep
from pytest_flowbudget._kinds.calls.workspace import Workspace


@dataclass(frozen=True)
class GivenLimit:
    """`tokens` is a float only when it is NaN."""

    dollars: Decimal | None = None
    tokens: float | None = None
    calls: int | None = None
    wallclock_ms: None = None
    window: str = "run"


@dataclass(frozen=True)
class GivenProvider:
    url: str
    key: str
    state_dir: Path
    prices: Mapping[str, tuple[Decimal, Decimal]]
    models: Mapping[str, str]


@dataclass(frozen=True)
class Begin:
    """Call `run_agent` or `connect`. The answer is a `Raised`, `None`, or the clients."""

    member: str
    limit: GivenLimit
    provider: GivenProvider
    workspace: Workspace
    mode: str | None


@dataclass(frozen=True)
class MakeCalls:
    """The answer has a `Raised` or `None` for each call of the step."""

    step: CallStep
    model: str
    prompt_tokens: int
    max_tokens: int | None
    pause_s: float


@dataclass(frozen=True)
class Leave:
    """Leave the context manager that `connect` gave."""


@dataclass(frozen=True)
class ListSdks:
    """The answer is the names of the SDKs that have been imported."""


Instruction = Begin | MakeCalls | Leave | ListSdks


@dataclass(frozen=True)
class Load:
    """A host's first instruction. The answer is a `Raised`, or whether it can fork."""

    load: Callable[[], Implementation]
    sdks: list[str]
    workspace: Workspace


@dataclass(frozen=True)
class End:
    """To a host: end the scenario's fork."""

    as_in_a_crash: bool


@dataclass(frozen=True)
class ClientShape:
    label: str
    apis: tuple[str, ...]
    is_gateway: bool = False


@dataclass(frozen=True)
class Raised:
    summary: str
    traceback: str = ""
    # One of the adapter's `refusal_errors`, or an HTTP status that is about money.
    is_refusal: bool = False
    # What a wrapper raises that lacks some part of the SDK.
    is_misuse: bool = False
    # The adapter is wrong, whatever the scenario.
    is_mistake: bool = False


@dataclass(frozen=True)
class ProcessEnded:
    """In place of an answer: the process exited, or was ended for being overdue."""

    why: str
    was_overdue: bool = False
