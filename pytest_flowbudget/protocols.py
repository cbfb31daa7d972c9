"""The shapes that an adapter meets, for type checkers. Nothing needs to inherit from them."""

from collections.abc import Awaitable, Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

__all__ = [
    "AgentAdapter",
    "Attempt",
    "CallLimit",
    "ClientAdapter",
    "FlowAdapter",
    "Guard",
    "GuardAdapter",
    "Limit",
    "Provider",
    "Signal",
    "TallyAdapter",
    "Usage",
    "World",
]


class Attempt(Protocol):
    """How one attempt of a step went."""

    @property
    def ok(self) -> bool: ...
    @property
    def tokens_input(self) -> int: ...
    @property
    def tokens_output(self) -> int: ...
    @property
    def tokens_cache_read(self) -> int: ...
    @property
    def tokens_cache_write(self) -> int: ...


class World(Protocol):
    """Everything outside the implementation. It is the kit's, so the kit knows what really ran."""

    def perform(self, step_id: str) -> Attempt:
        """Do one attempt of any step, deterministic too, and move the clock on."""

    def command(self, step_id: str) -> list[str]:
        """An argv that does the same, and prints Claude or Codex JSON to suit the model."""

    def probe(self, model: str) -> None:
        """Call this wherever the engine would check that a model is reachable."""

    def now_ms(self) -> int: ...
    @property
    def zone(self) -> str: ...
    @property
    def state_dir(self) -> Path: ...
    @property
    def flow_name(self) -> str: ...
    @property
    def default_model(self) -> str | None: ...
    @property
    def prices(self) -> Mapping[str, tuple[Decimal, Decimal]]: ...
    @property
    def cache_prices(self) -> Mapping[str, tuple[Decimal, Decimal]]: ...


class Limit(Protocol):
    """At least one of the amounts is not `None`. The window is `"run"` or `"day"`."""

    @property
    def dollars(self) -> Decimal | None: ...
    @property
    def tokens(self) -> int | None: ...
    @property
    def wallclock_ms(self) -> int | None: ...
    @property
    def window(self) -> str: ...


class CallLimit(Limit, Protocol):
    """What an agent or a client is given. Just one of `dollars`, `tokens` and `calls` is set."""

    @property
    def calls(self) -> int | None: ...


class Provider(Protocol):
    """The fake provider that an agent or a client is to call. `url` has no `/v1`."""

    @property
    def url(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def state_dir(self) -> Path: ...
    @property
    def prices(self) -> Mapping[str, tuple[Decimal, Decimal]]: ...
    @property
    def models(self) -> Mapping[str, str]: ...


class Usage(Protocol):
    """One attempt, as a guard is charged for it. `dollars` is given only without `pricing`."""

    @property
    def model(self) -> str: ...
    @property
    def tokens_input(self) -> int: ...
    @property
    def tokens_output(self) -> int: ...
    @property
    def wallclock_ms(self) -> int: ...
    @property
    def dollars(self) -> Decimal | None: ...
    @property
    def tokens_cache_read(self) -> int: ...
    @property
    def tokens_cache_write(self) -> int: ...


class Guard(Protocol):
    """A guard may also have `allows(model)`, which is asked before each attempt."""

    def charge(self, usage: Usage, /) -> object: ...
    def spent(self) -> Mapping[str, Any] | None | Awaitable[Mapping[str, Any] | None]: ...


class Signal(Protocol):
    @property
    def aborted(self) -> bool: ...
    @property
    def reason(self) -> Any: ...
    def add_listener(self, listener: Callable[..., object], /) -> object: ...


class FlowAdapter(Protocol):
    def run_flow(
        self, flow: dict[str, Any], world: World, /
    ) -> Mapping[str, Any] | Awaitable[Mapping[str, Any]]: ...


class GuardAdapter(Protocol):
    def create_guard(self, limit: Limit, world: World, /) -> Guard | Awaitable[Guard]: ...


class TallyAdapter(Protocol):
    @property
    def create_budget(self) -> Callable[..., Any]: ...


class AgentAdapter(Protocol):
    def run_agent(self, limit: CallLimit, provider: Provider, /) -> object:
        """Run the agent until it stops. It may be `async`."""


class ClientAdapter(Protocol):
    def connect(self, limit: CallLimit, provider: Provider, /) -> object:
        """SDK clients or a gateway's URL, or a context manager for them. It may be `async`."""
