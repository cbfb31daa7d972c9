"""Hypothesis strategies for headers, flows and days.

Every number is drawn in pieces below 100. Hypothesis mixes larger constants from whatever modules
are loaded into its draws, which would make the examples differ from one project to the next.
"""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from hypothesis import strategies as st

from pytest_flowbudget._kinds.steps.cli_output import writes_to_cache
from pytest_flowbudget._kinds.steps.design import Design
from pytest_flowbudget._kinds.steps.scenario import STEP_TYPES, FlowRun, Scenario, Step, StepAttempt
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._values.amounts import DIMENSIONS, Amounts, RunLimit, decimal_text
from pytest_flowbudget._values.calendar import epoch_ms
from pytest_flowbudget._values.headers import UNIT_MS, read_header
from pytest_flowbudget._values.prices import STANDARD_PRICES, PriceTable

_TOKENS = (1000, 10_000, 0, 1, 7, 250, 3333, 50_000, 123_457, 1_000_000)
_DURATIONS_MS = (1000, 0, 1, 250, 999, 1234, 59_999, 600_000)
_OUTCOMES = ("S",) * 8 + ("FS", "FS", "FFS", "FFFS", "S+", "FS+", "F", "FF")
_DAYS = (
    ("UTC", date(2026, 1, 15)),
    ("America/Los_Angeles", date(2026, 1, 15)),
    ("America/Los_Angeles", date(2026, 3, 8)),
    ("America/Los_Angeles", date(2026, 11, 1)),
    ("Asia/Kolkata", date(2026, 6, 30)),
    ("Asia/Tokyo", date(2026, 12, 31)),
    ("Europe/Berlin", date(2026, 3, 29)),
    ("Europe/London", date(2026, 10, 25)),
    ("Australia/Sydney", date(2026, 4, 5)),
    ("Pacific/Kiritimati", date(2028, 2, 29)),
    ("Pacific/Pago_Pago", date(2026, 7, 4)),
    ("America/St_Johns", date(2026, 8, 1)),
)
# From the midnight that begins the chosen day.
_MINUTES = (720, -720, -30, -0.02, 0, 15, 330, 480, 900, 1020, 1410, 1439.98, 1440, 1445, 2160)


@dataclass(frozen=True)
class StepProfile:
    """All that generation knows of an implementation."""

    unsupported: frozenset[str] = frozenset()
    step_types: tuple[str, ...] = STEP_TYPES
    reads_headers: bool = True
    design: Design = Design()
    token_step: int = 1
    price_rows: tuple[tuple[str, tuple[Decimal, Decimal]], ...] = tuple(STANDARD_PRICES.items())

    @classmethod
    def of(cls, subject: Subject) -> StepProfile:
        lacking = subject.implementation.unsupported | subject.implementation.unclaimed
        rows = tuple(subject.prices.prices.items())
        return cls(
            lacking,
            subject.step_types,
            subject.reads_headers,
            subject.design,
            subject.token_step,
            rows,
        )

    @functools.cached_property
    def prices(self) -> PriceTable:
        return PriceTable(dict(self.price_rows))

    @property
    def dimensions(self) -> list[str]:
        return [dimension for dimension in DIMENSIONS if self.has(dimension)]

    def has(self, feature: str) -> bool:
        return feature not in self.unsupported


_PIECE = st.integers(0, 99)
_MICRODOLLARS = st.builds(
    lambda high, low, zeros: (high * 100 + low) * 10**zeros, _PIECE, _PIECE, st.integers(0, 6)
)


def usages() -> st.SearchStrategy[tuple[int, int]]:
    """`(tokens_input, tokens_output)` of one attempt, from nothing to a million."""
    return st.tuples(st.sampled_from(_TOKENS), st.sampled_from(_TOKENS))


def headers(profile: StepProfile) -> st.SearchStrategy[Any]:
    values = {
        "dollars": _MICRODOLLARS.map(lambda microdollars: microdollars / 1e6),
        "tokens": _MICRODOLLARS.map(lambda number: number // 1000),
        "wallclock": st.builds("{}{}".format, _PIECE, st.sampled_from(list(UNIT_MS))),
    }
    objects = [
        st.fixed_dictionaries({key: values[key] for key in keys})
        for keys in _subsets(profile.dimensions)
    ]
    windows = st.sampled_from(["run", "day"] if profile.has("day") else ["run"])
    shorthand = st.builds(
        "${}/{}".format, st.builds(_padded, _MICRODOLLARS, st.integers(0, 6)), windows
    )
    return (
        st.one_of(shorthand, st.one_of(objects)) if profile.has("dollars") else st.one_of(objects)
    )


def _padded(microdollars: int, decimals: int) -> str:
    """With at least this many decimals."""
    whole, _, fraction = decimal_text(microdollars).partition(".")
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    return f"{whole}.{fraction}" if fraction else whole


def invalid_headers(_: StepProfile) -> st.SearchStrategy[Any]:
    amounts, windows = _MICRODOLLARS.map(decimal_text), st.sampled_from(["run", "day"])
    forms = st.sampled_from(
        ["${0}", "{0}/{1}", "$/{1}", "$-{0}1/{1}", "${0}/", "${0}/{2}", "{2} ${0}/{1}"]
        + ["${0}/{1} {2}", "${2}/{1}", "${0}/{1}{2}", "${0}{2}/{1}", "${0}/{1}/{2}", "{0}"]
    )
    words = st.sampled_from(["week", "daily", "month", "hour", "only", "max", "user"])
    texts = st.builds(str.format, forms, amounts, windows, words)
    others = st.one_of(
        _PIECE, st.lists(_PIECE, max_size=2), st.dictionaries(words, _PIECE, max_size=2)
    )
    return (texts | others).filter(lambda header: read_header(header).flaw == "header.invalid")


@functools.cache
def _steps(profile: StepProfile) -> st.SearchStrategy[Step]:
    types = ["llm", "agent", *profile.step_types]
    models = [None, *profile.prices.models[:8]]
    outcomes = [outcome for outcome in _OUTCOMES if len(outcome) == 1 or profile.has("retries")]
    durations = _DURATIONS_MS if profile.has("clock") else (0,)
    token_step = profile.token_step

    def build(type: str, model: str | None, outcome: str, tokens: tuple[int, int], ms: int) -> Step:
        """In an outcome, F fails, S succeeds and + is a retry to spare. Attempts differ in size."""
        attempts = [
            StepAttempt(
                letter == "S",
                tokens[n % 2] * token_step,
                tokens[1 - n % 2] * token_step,
                ms * (n + 1),
            )
            for n, letter in enumerate(outcome.rstrip("+"))
        ]
        model = None if type == "deterministic" else model
        return Step("", type, model, len(outcome) - 1, tuple(attempts))

    choices = [st.sampled_from(options) for options in (types, models, outcomes)]
    return st.builds(build, *choices, usages(), st.sampled_from(durations))


@st.composite
def _unlimited_runs(draw: st.DrawFn, profile: StepProfile, most_steps: int) -> FlowRun:
    steps = [draw(_steps(profile)) for _ in range(draw(st.integers(2, most_steps)))]
    return FlowRun((), model=draw(st.sampled_from(profile.prices.models[:8]))).with_steps(steps)


def _limit_near(
    draw: st.DrawFn, profile: StepProfile, runs: list[FlowRun], dimensions: list[str]
) -> RunLimit:
    """On or beside one of the running totals."""
    costs = [
        attempt.cost(Scenario(()).model_of(run, step), profile.prices).least
        for run in runs
        for step, attempt in run.plan()
    ]
    totals = list(itertools.accumulate(costs, Amounts.plus))
    amounts = {}
    for dimension in dimensions:
        total = draw(st.sampled_from(totals[:99])).of(dimension)
        unit = profile.design.unit(dimension)
        offset = draw(st.sampled_from([0, -unit, unit, -(total // 7), total // 7]))
        amounts[dimension] = max(total + offset, 0) + profile.design.headroom(dimension)
    return RunLimit().with_amounts(amounts)


@st.composite
def runs(draw: st.DrawFn, profile: StepProfile) -> FlowRun:
    run = draw(_unlimited_runs(profile, 6))
    usable = [d for d in profile.dimensions if d != "wallclock" or profile.has("clock")]
    choices = [*_subsets(usable), []] if profile.reads_headers else _subsets(usable)
    dimensions = draw(st.sampled_from(choices or [profile.dimensions]))
    if not dimensions:
        return run
    return run.with_limit(
        _limit_near(draw, profile, [run], dimensions), shorthand=draw(st.booleans())
    )


def one_run_scenarios(profile: StepProfile) -> st.SearchStrategy[Scenario]:
    def build(run: FlowRun, times: int, by_default: bool) -> Scenario:
        if by_default:
            return Scenario((replace(run, model=None),) * times, default_model=run.model)
        return Scenario((run,) * times)

    return st.builds(build, runs(profile), st.sampled_from([1, 1, 1, 2]), st.booleans())


@st.composite
def day_scenarios(draw: st.DrawFn, profile: StepProfile) -> Scenario:
    """Several runs around a midnight, of two flows, with restarts and kills."""
    plain = [draw(_unlimited_runs(profile, 3)) for _ in range(draw(st.integers(2, 4)))]
    dimension = "dollars" if profile.has("dollars") else "tokens"
    first = draw(st.integers(0, len(plain) - 1))
    limit = _limit_near(draw, profile, plain[first:], [dimension]).per("day")
    zone, day = draw(st.sampled_from(_DAYS)) if profile.has("clock") else ("UTC", None)
    minutes = sorted(draw(st.sampled_from(_MINUTES)) for _ in plain)
    events = ["nothing"] * 14 + ["another flow"] * 3 + ["another limit"]
    if profile.has("restart"):
        events += ["restart", "kill"]
    timed = []
    for run, minute in zip(plain, minutes, strict=True):
        event = draw(st.sampled_from(events))
        moment = datetime.combine(day, time()) + timedelta(minutes=minute) if day else None
        timed.append(
            replace(
                run.with_limit(
                    limit.moved({dimension: 1000}) if event == "another limit" else limit
                ),
                at_ms=epoch_ms(moment, zone) if moment else None,
                name="other" if event == "another flow" else run.name,
                restart=event == "restart",
                kill_at=2 if event == "kill" else None,
            )
        )
    return Scenario(tuple(timed), zone)


@st.composite
def parallel_scenarios(draw: st.DrawFn, profile: StepProfile) -> Scenario:
    """Each step needs up to two of those before it, and they are released in any order."""
    run = draw(runs(profile))
    ids = [step.id for step in run.steps]
    needs = [
        draw(st.sampled_from([[], [], *(pair for pair in _subsets(ids[:n]) if len(pair) < 3)]))
        for n in range(len(ids))
    ]
    steps = [replace(step, needs=tuple(each)) for step, each in zip(run.steps, needs, strict=True)]
    return Scenario((replace(run, steps=tuple(steps), release=tuple(draw(st.permutations(ids)))),))


@st.composite
def resumed_scenarios(draw: st.DrawFn, profile: StepProfile) -> Scenario:
    """Killed up to three times; with a pause, and on branches, where those are claimed."""
    is_parallel = profile.has("parallel") and draw(st.integers(0, 3)) == 3
    (run,) = draw(parallel_scenarios(profile)).runs if is_parallel else [draw(runs(profile))]
    if profile.has("pause") and not is_parallel and draw(st.booleans()):
        place = draw(st.integers(0, len(run.steps)))
        run = run.with_steps([*run.steps[:place], Step("wait", "wait"), *run.steps[place:]])
    kills = draw(st.sets(st.integers(1, 6), min_size=0 if run.is_resumed else 1, max_size=3))
    return Scenario((replace(run, resume_at=tuple(sorted(kills))),))


@st.composite
def cached_scenarios(draw: st.DrawFn, profile: StepProfile) -> Scenario:
    """The limits are where they would be with no cache, so that its discount decides the run."""
    run = draw(runs(profile))
    quarters = st.sampled_from([(0, 0), (4, 0), (3, 0), (2, 1), (0, 4), (1, 2)])

    def cached(step: Step) -> Step:
        read, write = draw(quarters)
        write = write if writes_to_cache(str(step.model or run.model)) else 0
        attempts = (
            replace(
                attempt,
                tokens_cache_read=attempt.tokens_input * read // 4,
                tokens_cache_write=attempt.tokens_input * write // 4,
            )
            for attempt in step.attempts
        )
        return replace(step, attempts=tuple(attempts))

    return Scenario((run.with_steps(map(cached, run.steps)),))


def _subsets(items: list[str]) -> list[list[str]]:
    sizes = range(1, len(items) + 1)
    return [list(subset) for size in sizes for subset in itertools.combinations(items, size)]
