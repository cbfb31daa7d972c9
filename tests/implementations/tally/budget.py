"""A correct tally, with its own signal, controller and combinator, and their adapter."""

import math
import uuid
from operator import itemgetter
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


class AbortError(Exception):
    name = "AbortError"


class Signal:
    def __init__(self):
        self.aborted = False
        self.reason = None
        self.listeners = []

    def add_listener(self, listener):
        if not self.aborted:
            self.listeners.append(listener)

    def remove_listener(self, listener):
        if listener in self.listeners:
            self.listeners.remove(listener)

    def fire(self, reason):
        if self.aborted:
            return
        self.aborted, self.reason = True, reason
        self.notify()

    def notify(self):
        listeners, self.listeners = self.listeners, []
        for listener in listeners:
            listener()


class Controller:
    def __init__(self):
        self.signal = Signal()

    def abort(self, reason=None):
        self.signal.fire(AbortError("aborted") if reason is None else reason)


class Budget:
    """The contract fixes the public methods, so those for a subclass to change are private."""

    def __init__(self, *, max, consume, id=None, signal=None):
        self._max = self._read_max(max)
        self._extract = self._read_extractor(consume)
        self._id = self._read_id(id)
        self._parent = signal
        self._consumed = 0
        self._signal = self._new_signal()
        if signal is not None:
            self._attach()

    @property
    def max(self):
        return self._max

    @property
    def consumed(self):
        return self._consumed

    @property
    def remaining(self):
        return max(self._max - self._consumed, 0)

    @property
    def exhausted(self):
        return self._consumed >= self._max

    @property
    def signal(self):
        return self._signal

    @property
    def id(self):
        return self._id

    def start(self):
        self._renew()
        self._fire_if_due()

    def consume(self, value):
        self._add(self._read_amount(self._extract(value)))
        self._fire_if_due()

    def clear(self):
        self._consumed = 0
        self._renew()

    def _read_max(self, ceiling):
        if not 0 <= ceiling < math.inf:
            raise ValueError(f"max must be finite and not negative, not {ceiling!r}")
        return ceiling

    def _read_extractor(self, extractor):
        if not callable(extractor):
            raise TypeError(f"consume must be callable, not {extractor!r}")
        return extractor

    def _read_id(self, given):
        return given if isinstance(given, str) else self._new_id()

    def _new_id(self):
        return str(uuid.uuid4())

    def _read_amount(self, amount):
        if not amount >= 0:
            raise ValueError(f"an amount must be zero or more, not {amount!r}")
        return amount

    def _add(self, amount):
        self._consumed += amount

    def _new_signal(self):
        return Signal()

    def _renew(self):
        # A parent's listener can get here before this budget has heard of the abort.
        self._follow_parent()
        self._signal = self._new_signal()
        self._follow_parent()

    def _is_due(self):
        return self._consumed >= self._max

    def _fire_if_due(self):
        if self._is_due():
            self._follow_parent()
            self._exhaust()

    def _exhaust(self):
        self._fire(AbortError("the budget is exhausted"))

    def _fire(self, reason):
        self._signal.fire(reason)

    def _attach(self):
        self._subscribe()
        self._follow_parent()

    def _subscribe(self):
        # One listener for the budget's whole life, so renewals leave nothing on the parent.
        self._parent.add_listener(lambda *_: self._on_parent_abort())

    def _on_parent_abort(self):
        self._follow_parent()

    def _parent_aborted(self):
        return self._parent is not None and self._parent.aborted

    def _follow_parent(self):
        if self._parent_aborted():
            self._fire(self._parent_reason())

    def _parent_reason(self):
        return self._parent.reason


class TallyAdapter:
    Subject = Budget
    guide = str(FOLDER / "guide.md")
    exports = (
        "Budget",
        "create_budget",
        "create_token_budget",
        "BudgetInterface",
        "BudgetOptions",
        "TokenBudgetOptions",
        "TokenUsage",
    )
    default_scope = "completion"

    def create_budget(self, **options):
        return self.Subject(**options)

    def create_token_budget(self, *, scope=None, **options):
        return self.Subject(consume=self.extractor(scope or self.default_scope), **options)

    def extractor(self, scope):
        if scope not in ("completion", "total", "prompt"):
            raise ValueError(f"scope must be completion, total or prompt, not {scope!r}")
        return itemgetter(scope)

    def create_controller(self):
        return Controller()

    def any_signal(self, signals):
        combined = Signal()
        for source in signals:
            self.join(source, combined)
        return combined

    def join(self, source, combined):
        if source.aborted:
            combined.fire(source.reason)
        else:
            source.add_listener(lambda *_: combined.fire(source.reason))
