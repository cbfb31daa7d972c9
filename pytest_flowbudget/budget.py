"""The reference tally: a running total against a ceiling, with an abort signal."""

from __future__ import annotations

import math
import operator
import threading
import uuid
from collections.abc import Callable
from numbers import Number
from typing import Generic, Literal, NotRequired, Protocol, TypedDict, TypeVar

from pytest_flowbudget.signals import AbortError, AbortSignal, _adopt, _notify, _SignalLike

__all__ = [
    "Budget",
    "BudgetInterface",
    "BudgetOptions",
    "TokenBudgetOptions",
    "TokenUsage",
    "create_budget",
    "create_token_budget",
]

_Value = TypeVar("_Value")
_Charged = TypeVar("_Charged", contravariant=True)
_Scope = Literal["completion", "total", "prompt"]


class TokenUsage(TypedDict):
    prompt: int
    completion: int
    total: int


class BudgetOptions(TypedDict, Generic[_Value]):
    max: float
    consume: Callable[[_Value], float]
    id: NotRequired[str]
    signal: NotRequired[_SignalLike]


class TokenBudgetOptions(TypedDict):
    max: float
    scope: NotRequired[_Scope]
    id: NotRequired[str]
    signal: NotRequired[_SignalLike]


class BudgetInterface(Protocol[_Charged]):
    @property
    def id(self) -> str: ...
    @property
    def max(self) -> float: ...
    @property
    def consumed(self) -> float: ...
    @property
    def remaining(self) -> float: ...
    @property
    def exhausted(self) -> bool: ...
    @property
    def signal(self) -> _SignalLike: ...
    def start(self) -> None: ...
    def consume(self, value: _Charged) -> None: ...
    def clear(self) -> None: ...


class Budget(Generic[_Value]):
    """Adds up charges, and fires its signal when they reach `max`. Thread-safe."""

    def __init__(
        self,
        *,
        max: float,
        consume: Callable[[_Value], float],
        id: str | None = None,
        signal: _SignalLike | None = None,
    ) -> None:
        if not callable(consume):
            raise TypeError(f"consume must be a function that gives an amount, not {consume!r}")
        if isinstance(max, bool) or not isinstance(max, Number | float):
            raise TypeError(f"max must be a number, not {max!r}")
        if max != max or not 0 <= max < math.inf:
            raise ValueError(f"max must be finite and not negative, not {max!r}")
        self._max = max
        self._amount_of = consume
        self._id = id if isinstance(id, str) else str(uuid.uuid4())
        self._parents = [] if signal is None else [_adopt(signal)]
        self._consumed: float = 0
        self._signal = AbortSignal.any(self._parents)
        self._lock = threading.Lock()

    @property
    def id(self) -> str:
        return self._id

    @property
    def max(self) -> float:
        return self._max

    @property
    def consumed(self) -> float:
        return self._consumed

    @property
    def remaining(self) -> float:
        return max(self._max - self._consumed, 0)

    @property
    def exhausted(self) -> bool:
        return self._consumed >= self._max

    @property
    def signal(self) -> AbortSignal:
        """Fires on exhaustion or the parent's abort. The same until `start()` or `clear()`."""
        return self._signal

    def start(self) -> None:
        """Make a new signal and keep the total. At or past `max`, it has already fired."""
        with self._lock:
            signal = AbortSignal.any(self._parents)
            if self.exhausted:
                signal._mark(self._exhaustion())
            self._signal = signal

    def consume(self, value: _Value) -> None:
        """Add the value's amount. A negative or NaN amount raises and adds nothing."""
        amount = self._amount_of(value)
        if not amount >= 0:
            raise ValueError(f"a charge must be zero or more, not {amount!r}")
        lock = self._lock
        lock.acquire()  # Measurably cheaper than `with`, on the one path that is hot.
        try:
            total = self._consumed = self._consumed + amount
            if total < self._max or self._signal._aborted:
                return
            marked = self._signal._mark(self._exhaustion())
        finally:
            lock.release()
        _notify(marked)

    def clear(self) -> None:
        """Go back to zero, with a new signal."""
        with self._lock:
            self._consumed = 0
            self._signal = AbortSignal.any(self._parents)

    def _exhaustion(self) -> AbortError:
        return AbortError(f"budget {self._id} is exhausted: {self._consumed} of {self._max}")


def create_budget(
    *,
    max: float,
    consume: Callable[[_Value], float],
    id: str | None = None,
    signal: _SignalLike | None = None,
) -> Budget[_Value]:
    """A budget that charges `consume(value)` for each value, under the parent `signal`."""
    return Budget(max=max, consume=consume, id=id, signal=signal)


def create_token_budget(
    *,
    max: float,
    scope: _Scope = "completion",
    id: str | None = None,
    signal: _SignalLike | None = None,
) -> Budget[TokenUsage]:
    """A budget that charges one field of each usage. `total` is taken as given."""
    if scope not in ("completion", "total", "prompt"):
        raise ValueError(f"scope must be 'completion', 'total' or 'prompt', not {scope!r}")
    return Budget(max=max, consume=operator.itemgetter(scope), id=id, signal=signal)
