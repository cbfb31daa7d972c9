"""Which requirement a tally broke, going by what its smallest failing scenario still needs."""

from collections.abc import Callable
from dataclasses import replace

from pytest_flowbudget._kinds.tally.model import models
from pytest_flowbudget._kinds.tally.scenario import TallyScenario, to_json
from pytest_flowbudget._kinds.tally.session import Aspect
from pytest_flowbudget._kinds.tally.shrinking import TallyCase
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget._values.text import columns

_TOTALS = (Aspect.CONSUMED, Aspect.REMAINING)

# The first row that holds names the requirement. The `should`s come first, so they fail no run.
_TABLE: tuple[tuple[str, Callable[[TallyCase], object]], ...] = (
    ("tally.bad_charge", lambda c: c.scenario.has_a_bad_charge),
    ("tally.reentrant", lambda c: c.scenario.has_reactions),
    ("tally.token_scope", lambda c: c.scenario.scope),
    ("tally.compose", lambda c: c.scenario.uses("combine")),
    ("tally.identity", lambda c: c.aspect in (Aspect.ID, Aspect.MAX)),
    (
        "tally.identity",
        lambda c: c.aspect is Aspect.ABORT_ERROR and not c.scenario.uses("abort_parent"),
    ),
    ("tally.ceiling", lambda c: c.aspect is Aspect.STALE_VIEW),
    ("tally.parent", lambda c: c.aspect is Aspect.SAME_SIGNAL or c.scenario.parent),
    ("tally.cumulative", lambda c: c.renewal == "start"),
    ("tally.clear", lambda c: c.renewal == "clear"),
    ("tally.rearm", lambda c: c.aspect not in _TOTALS and c.scenario.max == 0),
    ("tally.rearm", lambda c: c.aspect not in _TOTALS and c.op == "start" and c.model.exhausted),
    ("tally.clear", lambda c: c.scenario.uses("clear")),
    ("tally.cumulative", lambda c: c.aspect is Aspect.REMAINING or c.op == "start"),
    ("tally.cumulative", lambda c: c.aspect in _TOTALS and c.model.consumed > c.model.max),
    ("tally.cumulative", lambda c: c.aspect in _TOTALS and c.scenario.uses("start")),
    ("tally.ceiling", lambda _: True),
)

# A parent, or an earlier clear(), may be only the circumstance. The rule of the last operation is
# then named as well.
_OWN_RULES = (
    ("tally.ceiling", "consume", (*_TOTALS, Aspect.EXHAUSTED, Aspect.NOT_TRIPPED)),
    ("tally.cumulative", "start", (*_TOTALS, Aspect.EXHAUSTED)),
    ("tally.rearm", "start", (Aspect.NOT_TRIPPED,)),
    ("tally.clear", "clear", (*_TOTALS, Aspect.EXHAUSTED, Aspect.FIRED, Aspect.NEW_SIGNAL)),
)


def failure(case: TallyCase) -> Failure:
    named = [next(requirement for requirement, holds in _TABLE if holds(case))]
    if named[0] in ("tally.parent", "tally.clear") and case.aspect is Aspect.CALLED_AGAIN:
        named.append("tally.ceiling")
    if named[0] == "tally.parent" or (named[0] == "tally.clear" and case.op == "start"):
        named += (id for id, op, aspects in _OWN_RULES if op == case.op and case.aspect in aspects)
    return Failure(tuple(named), failure_text(case), to_json(case.scenario))


def suspect_of_a_hang(scenario: TallyScenario) -> tuple[str, TallyScenario | None]:
    """The requirement that is likely broken, and the same scenario without that cause."""
    operations = scenario.operations
    if scenario.has_a_bad_charge:
        good = tuple(operation for operation in operations if not operation.is_bad_charge)
        return "tally.bad_charge", replace(scenario, operations=good)
    # Unwatched, a tally has no listeners. Those of the kit's that do not call back read the total.
    unheard = tuple(each for each in operations if each.op not in ("listen", "combine"))
    fires = any(model.signal.must_fire for _, model in models(scenario))
    requirement = "tally.reentrant" if scenario.has_reactions else "tally.ceiling"
    return requirement, replace(scenario, operations=unheard, watch=False) if fires else None


def failure_text(case: TallyCase) -> str:
    scenario = case.scenario
    options = [f"max={scenario.max}"]
    options += [f"scope={scenario.scope!r}"] if scenario.scope not in (None, "default") else []
    options += [f"signal=<{scenario.parent} parent>"] if scenario.parent else []
    factory = "create_token_budget" if scenario.scope else "create_budget"
    reacts = scenario.has_reactions
    rows = [
        [f"{number}.", str(operation), "" if reacts else f"(should be at {model.consumed})"]
        for number, (operation, model) in enumerate(models(scenario))
        if operation
    ]
    unread = [] if scenario.watch else ["(nothing is read from the tally until here)"]
    lines = [f"{factory}({', '.join(options)})", *columns(rows, left=3), *unread]
    return "\n".join([*lines, str(case.mismatch)])
