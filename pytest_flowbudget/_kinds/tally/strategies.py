"""Hypothesis strategies for tallies."""

import functools

from hypothesis import strategies as st

from pytest_flowbudget._kinds.tally import scenario as ops
from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario

CEILINGS = (100, 1, 0, 10, 2.5, 1000, 2**40)
# Fractions of the ceiling. Powers of two, so that every sum is exact in any language.
_FRACTIONS = (0.5, 1, 0.25, 0, 0.75, 3)
_NEEDS = {"start": "start", "clear": "clear", "abort_parent": "parent"}
_NEEDS |= dict.fromkeys(("listen", "combine", "cancel", "deadline"), "signal")


@functools.cache
def operations(
    ceiling: float, unsupported: frozenset[str] = frozenset(), *, unruly: str | None = None
) -> st.SearchStrategy[Operation]:
    """`unruly` adds what only a `should` covers: bad "charges", or "listeners" that call back."""
    menu = [*_charges(ceiling), *[ops.START, ops.CLEAR] * 3, ops.ABORT_PARENT, ops.listen()]
    if unruly == "charges":
        menu += [ops.consume(-1), ops.consume(float("nan")), ops.CONSUME_RAISING] * 2
    elif unruly == "listeners":
        menu += map(ops.listen, _calls_back(ceiling) * 2)
    else:
        menu += [ops.COMBINE, ops.CANCEL, ops.DEADLINE]
    return st.sampled_from([operation for operation in menu if is_fair(operation, unsupported)])


def _charges(ceiling: float) -> list[Operation]:
    amounts = [ceiling * fraction for fraction in _FRACTIONS] + [1, max(ceiling - 1, 0)]
    return [ops.consume(int(amount) if amount % 1 == 0 else amount) for amount in amounts]


def _calls_back(ceiling: float) -> list[Operation]:
    return [*_charges(ceiling)[:2], ops.START, ops.CLEAR]


def is_fair(operation: Operation, unsupported: frozenset[str]) -> bool:
    nested = operation.then is None or is_fair(operation.then, unsupported)
    return nested and _NEEDS.get(operation.op) not in unsupported


@st.composite
def scenarios(draw: st.DrawFn, profile: tuple[frozenset[str], bool]) -> TallyScenario:
    unsupported, is_unruly = profile
    # One kind at a time: a scenario that hangs is not shrunk, so must not leave the cause in doubt.
    unruly = draw(st.sampled_from(["charges", "listeners"])) if is_unruly else None
    ceiling = draw(st.sampled_from(CEILINGS))
    parents = [None] if "parent" in unsupported else [None, "live", "live", "live", "aborted"]
    parent = draw(st.sampled_from(parents))
    menu = operations(
        ceiling, unsupported | ({"parent"} if parent is None else set()), unruly=unruly
    )
    drawn = draw(st.lists(menu, min_size=6, max_size=16))
    if unruly == "listeners":  # Left to chance, a listener is seldom there when its signal fires.
        listener = ops.listen(draw(st.sampled_from(_calls_back(ceiling))))
        if is_fair(listener, unsupported):
            drawn.insert(0, listener)
    return TallyScenario(ceiling, tuple(drawn), parent, watch=draw(st.integers(0, 4)) < 4)
