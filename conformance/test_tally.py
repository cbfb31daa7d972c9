"""What a tally does. After every operation it is held to the model, signals and listeners too."""

import itertools
import math

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.tally.context import TallyContext
from pytest_flowbudget._kinds.tally.scenario import (
    ABORT_PARENT,
    CANCEL,
    CLEAR,
    COMBINE,
    CONSUME_RAISING,
    DEADLINE,
    START,
    Operation,
    TallyScenario,
    consume,
    listen,
)

HALF, ALL = consume(50), consume(100)
RENEWALS = {"start": START, "clear": CLEAR}


@check("tally.ceiling", "tally.cumulative")
def test_invariant_02_consume_adds_and_exhausts_at_the_ceiling(kit: TallyContext) -> None:
    kit.play(consume(60), consume(0), consume(39), consume(1), consumed=100)
    kit.play(consume(0.25), consume(2), consume(0.25), max=2.5, consumed=2.5)
    kit.play(consume(2**52), consume(1), max=2**52 + 1, consumed=2**52 + 1)
    kit.play(consume(1 - 2**-40), consume(2**-40), max=1, consumed=1)
    kit.play(*[consume(1)] * 130, max=128, consumed=130)


@check("tally.ceiling", watch={"watched": True, "unread": False})
def test_invariant_02_the_signal_fires_once_at_the_ceiling(kit: TallyContext, watch: bool) -> None:
    kit.play(consume(99), watch=watch, fired=False)
    kit.play(listen(), listen(), consume(60), consume(40), watch=watch, fired=True)
    kit.play(ALL, consume(1), consume(0), ALL, consume(1), watch=watch, fired=True)
    kit.play(consume(10**9), watch=watch, fired=True)


@check("tally.cumulative")
def test_invariant_03_the_total_grows_past_the_ceiling(kit: TallyContext) -> None:
    kit.play(consume(70), consume(70), consume(70), consumed=210)


@check("tally.cumulative")
def test_invariant_03_start_keeps_the_total_and_retires_the_signal(kit: TallyContext) -> None:
    kit.play(START, consume(30), START, START, consume(30), START, consume(60), consumed=120)
    kit.play(*[START, consume(5)] * 21, consumed=105)


@check("tally.clear")
def test_invariant_04_clear_begins_again(kit: TallyContext) -> None:
    kit.play(CLEAR, HALF, CLEAR, consume(99), consume(1), consumed=100)
    kit.play(*[consume(150), CLEAR] * 12, HALF, consumed=50)


@check("tally.rearm")
def test_invariant_05_start_at_the_ceiling_gives_a_fired_signal(kit: TallyContext) -> None:
    kit.play(consume(99), START, fired=False)
    kit.play(ALL, START, START, fired=True)
    kit.play(consume(150), START, consume(1), fired=True)


@check("tally.rearm", first={"start": START, "consume": consume(0)})
def test_invariant_05_a_ceiling_of_zero_fires_at_once(kit: TallyContext, first: Operation) -> None:
    kit.play(first, max=0, fired=True)
    kit.play(first, consume(1), max=0, watch=False, fired=True)
    if kit.supports("clear"):
        kit.play(consume(1), CLEAR, first, max=0, fired=True)


@check("tally.parent")
def test_invariant_06_the_first_reason_is_kept(kit: TallyContext) -> None:
    kit.play(HALF, ABORT_PARENT, ALL, parent="live", consumed=150, fired=True)
    kit.play(ALL, ABORT_PARENT, HALF, parent="live", fired=True)
    kit.play(HALF, ALL, parent="aborted", consumed=150, fired=True)
    kit.play(ABORT_PARENT, parent="live", watch=False, fired=True)


@check("tally.parent", renew=RENEWALS)
def test_invariant_06_each_new_signal_follows_the_parent(
    kit: TallyContext, renew: Operation
) -> None:
    kit.play(*[renew] * 12, ABORT_PARENT, renew, renew, parent="live", fired=True)
    kit.play(renew, HALF, renew, parent="aborted", fired=True)
    kit.play(ALL, renew, ABORT_PARENT, renew, parent="live", fired=True)


@check("tally.compose", first={"budget": ALL, "cancel": CANCEL, "deadline": DEADLINE})
def test_invariant_07_a_combination_fires_with_the_first(
    kit: TallyContext, first: Operation
) -> None:
    others = [source for source in (ALL, CANCEL, DEADLINE) if source != first]
    kit.play(COMBINE, COMBINE, COMBINE, HALF, first, *others)
    kit.play(COMBINE, first, *reversed(others))
    kit.play(first, COMBINE, *others)


@check("tally.compose", "tally.parent")
def test_invariant_07_a_combination_hears_the_parent(kit: TallyContext) -> None:
    kit.play(COMBINE, ABORT_PARENT, CANCEL, ALL, parent="live")


@check("tally.token_scope", scope=["default", "completion", "total", "prompt"])
def test_a_token_budget_charges_the_field_that_its_scope_names(
    kit: TallyContext, scope: str
) -> None:
    kit.play(consume(0), consume(60), consume(40), consume(7), scope=scope, consumed=107)
    if kit.supports("parent", "start", "clear"):
        kit.play(HALF, START, CLEAR, HALF, ABORT_PARENT, scope=scope, parent="live", fired=True)


@check("tally.token_scope")
def test_a_token_budget_is_a_budget_at_the_edges_too(kit: TallyContext) -> None:
    kit.play(consume(0), consume(1), max=0, scope="default", consumed=1)
    kit.play(consume(2**52), consume(1), max=2**52 + 1, scope="total", consumed=2**52 + 1)
    if kit.supports("parent"):
        kit.play(HALF, scope="prompt", parent="aborted", fired=True)


@check(
    "tally.bad_charge",
    bad={
        "negative": consume(-50),
        "fraction": consume(-0.5),
        "nan": consume(math.nan),
        "raising": CONSUME_RAISING,
    },
)
def test_a_bad_charge_leaves_the_total_as_it_was(kit: TallyContext, bad: Operation) -> None:
    kit.play(bad, consume(80), bad, consume(20), bad, consumed=100)


@check("tally.reentrant", call={"consume": consume(5), **RENEWALS})
def test_a_listener_may_use_its_budget(kit: TallyContext, call: Operation) -> None:
    kit.play(listen(call), listen(), consume(60), consume(60), HALF, HALF)
    if kit.supports("parent"):
        kit.play(listen(call), consume(95), ABORT_PARENT, HALF, parent="live")


@check(
    "tally.ceiling",
    "tally.cumulative",
    "tally.clear",
    "tally.rearm",
    "tally.parent",
    first={"half": HALF, "all": ALL, **RENEWALS},
)
def test_every_sequence_of_four_operations(kit: TallyContext, first: Operation) -> None:
    """Each is followed by a half, which shows what it left behind."""
    kit.require(*TallyScenario(100, (first,)).features())
    sequences = itertools.product([first], *[[HALF, ALL, START, CLEAR]] * 3, [HALF])
    kit.examine_all(TallyScenario(100, sequence) for sequence in sequences)


@check("tally.parent")
def test_a_parent_that_aborts_after_every_sequence_of_three_operations(kit: TallyContext) -> None:
    kit.require("parent")
    sequences = itertools.product([HALF, ALL, START, CLEAR], repeat=3)
    kit.examine_all(
        TallyScenario(100, (*sequence, ABORT_PARENT, *sequence[:2]), "live")
        for sequence in sequences
    )
