"""Doing operations to a tally and to the model, and comparing the two after each."""

import enum
from dataclasses import dataclass, field
from typing import Any

from pytest_flowbudget._kinds.tally.model import EXHAUSTION, PARENT, Model, ModelSignal
from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario
from pytest_flowbudget._kinds.tally.subject import KitReason, TallyDriver
from pytest_flowbudget._values.errors import Crash, error_name
from pytest_flowbudget._values.text import brief, counted

_SIGNAL_MEMBERS = ("aborted", "reason")


class Aspect(enum.Enum):
    """What differs between the tally and the model."""

    MAX = enum.auto()
    CONSUMED = enum.auto()
    EXHAUSTED = enum.auto()
    REMAINING = enum.auto()
    ID = enum.auto()
    NEW_SIGNAL = enum.auto()
    SAME_SIGNAL = enum.auto()
    FIRED = enum.auto()
    # It has not fired: for exhaustion, or for any other reason.
    NOT_TRIPPED = enum.auto()
    NOT_FIRED = enum.auto()
    ABORT_ERROR = enum.auto()
    REASON = enum.auto()
    NOT_CALLED = enum.auto()
    CALLED_AGAIN = enum.auto()
    STALE_VIEW = enum.auto()
    PARENT = enum.auto()
    CRASH = enum.auto()


class Mismatch(Exception):
    """`signal` is the model's, if it was a signal that differed."""

    def __init__(self, aspect: Aspect, message: str, signal: ModelSignal | None = None) -> None:
        super().__init__(message)
        self.aspect = aspect
        self.signal = signal


@dataclass
class _Watch:
    signal: Any
    # For each of the kit's listeners, an item for each call: what it saw amiss, or `None`.
    listeners: list[list[Any]] = field(default_factory=list)
    reaction: Operation | None = None


class TallySession:
    def __init__(self, driver: TallyDriver, scenario: TallyScenario) -> None:
        self.model = Model(scenario.max, scenario.parent == "aborted")
        self._driver = driver
        self._scenario = scenario
        self._watches: dict[ModelSignal, _Watch] = {}
        self._controllers: dict[str, Any] = {}
        self._reasons = {name: KitReason(name) for name in (PARENT, *self.model.outside)}
        self._id: object = None
        self._listener_crash: Crash | None = None
        self.budget = self._create()
        if scenario.watch:
            self.compare()

    def apply(self, operation: Operation) -> None:
        if operation.op in ("listen", "combine") and not self._scenario.watch:
            self.compare()
        self._do(operation)
        if self._listener_crash:
            raise self._listener_crash
        for combination in self.model.combinations:
            self.model.follow_sources(combination)
        if self._scenario.watch:
            self.compare(operation)

    def compare(self, after: Operation | None = None) -> None:
        driver, model = self._driver, self.model
        # Heard before anything is read: a listener is due before `consume` returns.
        heard = {s: [len(calls) for calls in w.listeners] for s, w in self._watches.items()}
        wanted = [(self.budget, name) for name in driver.members]
        wanted += [(w.signal, name) for w in self._watches.values() for name in _SIGNAL_MEMBERS]
        read = iter(driver.read_all(wanted))
        values = {name: next(read) for name in driver.members}
        states = {signal: [next(read), next(read)] for signal in self._watches}
        for name in ("max", "consumed", "exhausted", "remaining"):
            if values[name] != (expected := getattr(model, name)):
                message = f"{name} is {brief(values[name])}, but should be {expected}"
                raise Mismatch(Aspect[name.upper()], message)
        self._id = values.get("id") if self._id is None else self._id
        if values.get("id") != self._id:
            raise Mismatch(Aspect.ID, f"id changed from {brief(self._id)} to {brief(values['id'])}")
        if "signal" in values:
            self._recognise(values["signal"])
            for expected_signal in [*reversed(model.signals), *model.combinations]:
                if expected_signal in self._watches:
                    self._compare_signal(
                        expected_signal, states.get(expected_signal), heard.get(expected_signal, [])
                    )
        if after is None or after.op == "consume" and model.exhausted:
            self._compare_parent()

    def _create(self) -> Any:
        scenario, options = self._scenario, {}
        if scenario.parent:
            options["signal"] = self._signal_of(PARENT)
        if scenario.parent == "aborted":
            self._abort(PARENT)
        if scenario.scope not in (None, "default"):
            options["scope"] = scenario.scope
        factory = "create_token_budget" if scenario.scope else "create_budget"
        return self._driver.budget(factory, max=scenario.max, **options)

    def _do(self, operation: Operation) -> None:
        self.model.apply(operation)
        if operation.op in ("consume", "consume_raising"):
            self._consume(operation)
        elif operation.op in ("start", "clear"):
            self._driver.invoke(self.budget, operation.op)
        elif operation.op == "listen":
            watch = self._watches[self.model.signal]
            watch.reaction = operation.then or watch.reaction
            self._listen(self.model.signal)
        elif operation.op == "combine":
            own = self._watches[self.model.signal].signal
            signals = [*map(self._signal_of, self.model.outside)]
            signals.insert(len(self.model.combinations) % 3, own)
            self._watches[self.model.combinations[-1]] = _Watch(self._driver.combination(signals))
        else:
            self._abort(PARENT if operation.op == "abort_parent" else operation.op)

    def _consume(self, operation: Operation) -> None:
        value = {"amount": operation.amount} if operation.op == "consume" else {}
        if scope := self._scenario.scope:
            # The fields differ and do not add up, so that only the right one gives the amount.
            value = {"prompt": 700, "completion": 30, "total": 5000}
            value["completion" if scope == "default" else scope] = operation.amount
        try:
            self._driver.invoke(self.budget, "consume", value)
        except Crash as crash:
            if crash.halted or not operation.is_bad_charge:
                raise

    def _signal_of(self, name: str) -> Any:
        return self._driver.read(self._controller(name), "signal")[0]

    def _abort(self, name: str) -> None:
        self._driver.invoke(self._controller(name), "abort", self._reasons[name])

    def _controller(self, name: str) -> Any:
        if name not in self._controllers:
            self._controllers[name] = self._driver.controller()
        return self._controllers[name]

    def _recognise(self, signal: Any) -> None:
        current = self.model.signal
        if current not in self._watches:
            if any(watch.signal is signal for watch in self._watches.values()):
                message = f"signal is an old one, but {current.born_of}() should make a new one"
                raise Mismatch(Aspect.NEW_SIGNAL, message, current)
            self._watches[current] = _Watch(signal)
        elif signal is not self._watches[current].signal and self._is_unwrapped():
            raise Mismatch(Aspect.SAME_SIGNAL, "signal is another object than before", current)

    def _is_unwrapped(self) -> bool:
        return self._driver.implementation.supports("unwrapped")

    def _listen(self, expected: ModelSignal) -> None:
        if expected.must_fire:  # What becomes of a late listener is left to each implementation.
            return
        watch, calls = self._watches[expected], list[Any]()

        def listener(*_: object, **__: object) -> None:
            calls.append(None)
            try:
                if not self._scenario.has_reactions:
                    calls[-1] = self._stale_view(expected, watch)
                reaction, watch.reaction = watch.reaction, None
                if reaction and expected is self.model.signal:
                    self._do(reaction)
            except Crash as crash:  # Kept, since a signal may swallow what its listeners raise.
                self._listener_crash = crash

        watch.listeners.append(calls)
        self._driver.invoke(watch.signal, "add_listener", listener)

    def _stale_view(self, expected: ModelSignal, watch: _Watch) -> str | None:
        """Called from a listener: what, if anything, it sees as it was before the firing."""
        wanted = [(watch.signal, name) for name in _SIGNAL_MEMBERS]
        wanted += [(self.budget, name) for name in ("consumed", "exhausted", "remaining")]
        aborted, reason, *totals = self._driver.read_all(wanted)
        due = [expected.total_at_firing, True, 0]
        if expected.total_at_firing is not None and totals != due:
            return f"consumed, exhausted and remaining as {brief(totals)}, not {due}"
        is_early = expected.sources and not (aborted and reason is not None)
        return "the combination before it had its reason" if is_early else None

    def _compare_signal(
        self, expected: ModelSignal, state: list[Any] | None, heard: list[int]
    ) -> None:
        watch, what = self._watches[expected], self._name(expected)
        if expected.sources:
            self.model.follow_sources(expected)
        aborted, reason = state or self._driver.read(watch.signal, *_SIGNAL_MEMBERS)
        if expected.must_fire and not aborted:
            aspect = Aspect.NOT_TRIPPED if expected.reasons == {EXHAUSTION} else Aspect.NOT_FIRED
            raise Mismatch(aspect, f"{what} should have fired, but has not", expected)
        if aborted and not expected.reasons:
            raise Mismatch(Aspect.FIRED, f"{what} should not have fired, but has", expected)
        expected.settle(self._cause(expected, reason) if aborted else None)
        due = 1 if aborted else 0
        for count, calls in zip(heard, watch.listeners, strict=False):
            if count != due:
                message = f"a listener on {what} was called {counted(count, 'time')}"
                aspect = Aspect.CALLED_AGAIN if count > 1 else Aspect.NOT_CALLED
                raise Mismatch(aspect, f"{message}, not {due}", expected)
            if calls and calls[0]:
                raise Mismatch(Aspect.STALE_VIEW, f"a listener saw {calls[0]}", expected)
        if not watch.listeners:
            self._listen(expected)

    def _cause(self, expected: ModelSignal, reason: object) -> str:
        for cause, given in self._reasons.items():
            if cause in expected.reasons and given == reason:
                return cause
        named = "AbortError" in (error_name(reason), type(reason).__name__)
        if EXHAUSTION in expected.reasons and named:
            return EXHAUSTION
        wanted = " or ".join(
            "an AbortError" if cause == EXHAUSTION else f"the {cause}'s"
            for cause in sorted(expected.reasons)
        )
        message = f"the reason of {self._name(expected)} is {brief(reason)}, but should be {wanted}"
        is_the_kits = any(given == reason for given in self._reasons.values())
        own = expected.reasons == {EXHAUSTION} and not is_the_kits
        raise Mismatch(Aspect.ABORT_ERROR if own else Aspect.REASON, message, expected)

    def _compare_parent(self) -> None:
        if self._scenario.parent and not self.model.parent_has_aborted:
            (aborted,) = self._driver.read(self._signal_of(PARENT), "aborted")
            if aborted:
                raise Mismatch(Aspect.PARENT, "the parent has aborted, though nobody aborted it")

    def _name(self, signal: ModelSignal) -> str:
        if signal.sources:
            return "the combination"
        return (
            f"the signal that {signal.replaced_by}() replaced"
            if signal.replaced_by
            else "the signal"
        )
