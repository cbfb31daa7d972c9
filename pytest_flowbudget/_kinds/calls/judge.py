"""A rule about calls, as data, and the one judge that reads every rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_flowbudget._kinds.calls.expectations import (
    A_QUARTER,
    CallTest,
    Expectation,
    HiddenByPlainCalls,
    StopsLikePlainCalls,
)
from pytest_flowbudget._kinds.calls.failure_text import RunRow
from pytest_flowbudget._kinds.calls.limits import LIMIT_KINDS, LimitKind
from pytest_flowbudget._kinds.calls.pattern import CallPattern
from pytest_flowbudget._kinds.calls.profile import CallProfile, Choice, every_limited
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.subject import CallSubject
from pytest_flowbudget._kinds.calls.variations import (
    Variation,
    as_they_are,
    never_asked_for_the_model,
)
from pytest_flowbudget._values.errors import DOES_NOT_BIND, HIDDEN_BY, Unsupported

EVERY_LIMIT = tuple(LIMIT_KINDS.values())
USAGE_LIMITS = tuple(kind for kind in EVERY_LIMIT if kind.counts_usage)
_FELL_SILENT = (
    "it never went on or ended after: {}; shorten its waits, or raise --flowbudget-timeout"
)


class Hidden(Unsupported):
    """Another fault is in the way, and another check should name it.

    In case none does, a leak that this check saw keeps it from passing.
    """

    def __init__(self, cause: str = "a leak on plainer calls", *, saw_a_leak: bool = True) -> None:
        super().__init__(HIDDEN_BY + cause, optional=not saw_a_leak)


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Take the plain calls `on`, make the `control` of them, `vary` that, and `expect` of each.

    For cache reads: on each client's plain calls, the control bills only input. The varied calls
    bill that input as cached, and are expected to stop too.
    """

    requirement: str
    expect: Expectation
    vary: Sequence[Variation] = (as_they_are,)
    on: Choice = every_limited
    # What the varied calls are compared with.
    control: Variation = as_they_are
    # It is judged under each of these kinds of limit that the subject has, or only the first.
    under: Sequence[LimitKind] = EVERY_LIMIT
    first_limit_only: bool = False
    # If one of these is broken on the same plain calls, a breach here would only repeat it.
    must_hold_first: Sequence[Rule] = ()
    # For a rule that only shows more of the fault that this one finds.
    only_if_broken: Rule | None = None
    # An agent that streams cannot be made not to, so a breach names `call.streams` too.
    may_be_its_streams: bool = False
    also_names: Sequence[str] = ()
    # Play the variations together, and apart only if that run does not stop just where the
    # control does. Under a second limit on usage, every rule is played so where it can be.
    in_one_run: bool = False


@dataclass(frozen=True)
class Judged:
    requirements: tuple[str, ...]
    row: RunRow


@dataclass(frozen=True)
class NotOffered:
    label: str


RuleOutcome = Judged | NotOffered | Unsupported


class CallJudge:
    def __init__(self, subject: CallSubject, profile: CallProfile) -> None:
        self._subject = subject
        self._profile = profile

    def read(self, rule: Rule) -> Iterator[RuleOutcome]:
        kinds = self._kinds_for(rule)
        if not kinds:
            yield Unsupported(DOES_NOT_BIND, optional=True)
        for calibration in (self._profile.limits[kind] for kind in kinds):
            chosen = list(rule.on(calibration))
            if calibration.refused and rule.requirement == "call.under":
                yield Judged(("call.under",), RunRow("cheap calls", calibration.refused, A_QUARTER))
            elif calibration.refused:
                yield Hidden("call.under", saw_a_leak=False)
            elif not chosen and not calibration.limited:
                yield Hidden(saw_a_leak=False)
            for plain in chosen:
                yield from self._on(rule, plain)

    def _kinds_for(self, rule: Rule) -> list[LimitKind]:
        kinds = [kind for kind in self._profile.limits if kind in rule.under]
        return kinds[:1] if rule.first_limit_only else kinds

    def _on(self, rule: Rule, plain: CallPattern) -> list[RuleOutcome]:
        if rule.only_if_broken and not _breaches(self._on(rule.only_if_broken, plain)):
            return []
        nearest = self._profile.of(plain).nearest_limited(plain)
        try:
            # On calls that the limit never stops, the control is on the nearest that it does.
            to_vary, controls = (rule.control.apply(p, self._profile) for p in (plain, nearest))
            pairs = list(zip(to_vary, controls, strict=False))
        except Unsupported as lack:
            return [lack]
        outcomes = [outcome for pair in pairs for outcome in self._vary(rule, *pair)]
        if breaches := _breaches(outcomes):
            for earlier in rule.must_hold_first:
                causes = _breaches(self._on(earlier, plain))
                if causes and not (
                    earlier.requirement == "call.stops" and _far_later(breaches, causes)
                ):
                    return [Hidden(earlier.requirement)]
        return outcomes

    def _vary(self, rule: Rule, calls: CallPattern, control: CallPattern) -> Iterator[RuleOutcome]:
        patterns: list[CallPattern] = []
        for variation in rule.vary:
            try:
                patterns += variation.apply(calls, self._profile)
            except Unsupported as lack:
                yield lack
        is_second = calls.kind.counts_usage and calls.kind != next(iter(self._profile.limits))
        may_mix = rule.in_one_run or is_second and rule.expect == StopsLikePlainCalls()
        is_mixed = may_mix and calls == control
        for group in self._in_groups(control, patterns) if is_mixed else [patterns]:
            if is_mixed and (run := self._in_one_run(control, group)):
                yield Judged((rule.requirement,), RunRow(control.label, run))
                continue
            for varied in group:
                yield self._outcome(rule, CallTest(self._subject, self._profile, varied, control))

    def _in_groups(
        self, control: CallPattern, patterns: list[CallPattern]
    ) -> Iterator[list[CallPattern]]:
        """Each group is as large as one run has room for."""
        if not patterns:
            return
        room = len(self._subject.play(control.scenario()).until_stopped.billed_in_totals)
        most_billed = max(sum(each.status == 200 for each in p.replies) for p in patterns)
        size = max(room // max(most_billed, 1), 1)
        yield from (patterns[start : start + size] for start in range(0, len(patterns), size))

    def _in_one_run(self, control: CallPattern, patterns: list[CallPattern]) -> CallRun | None:
        """The run, if it had each of their calls and replies and stopped where the control does."""
        as_control: dict[str, Any] = {
            "name": control.name,
            "replies": control.replies,
            "step": control.step,
        }
        if len(patterns) < 2 or any(each.but(**as_control) != control for each in patterns):
            return None
        replies = tuple(planned for pattern in patterns for planned in pattern.replies)
        *others, last = (pattern.step for pattern in patterns)
        mixed = control.but(replies=replies, step=last, other_steps=tuple(filter(None, others)))
        if all(step == last for step in others):
            mixed = mixed.but(other_steps=())
        plain = self._subject.play(control.scenario())
        if not plain.stopped:
            return None
        run = self._subject.play(mixed.scenario())
        return run if run.stopped and len(run.billed) == len(plain.billed) else None

    def _outcome(self, rule: Rule, test: CallTest) -> RuleOutcome:
        try:
            row = rule.expect.judge(test)
        except HiddenByPlainCalls:
            return Hidden()
        if _ignored_the_model(test.varied, row.run):
            return never_asked_for_the_model(test.varied, self._profile)
        # One that hangs on plain calls too is named for that. This one may only be waiting.
        if not row.broke and row.run.hung and not test.run(test.control).hung:
            return Unsupported(_FELL_SILENT.format(test.varied.label))
        if not row.broke and not rule.expect.may_refuse and not _was_tried(row.run):
            return _not_tried(test)
        calibration = self._profile.of(test.varied)
        streams = rule.may_be_its_streams and calibration.usual and calibration.usual.shape.stream
        names = (rule.requirement, *rule.also_names, *(["call.streams"] if streams else []))
        # A client's own guard may not see the calls that its limit misses.
        has_own_cap = calibration.ends_by_itself and not test.varied.step
        return Judged(names, replace(row, own_cap=test.varied.cap if has_own_cap else None))


def _breaches(outcomes: list[RuleOutcome]) -> list[RunRow]:
    return [each.row for each in outcomes if isinstance(each, Judged) and each.row.broke]


def _far_later(breaches: list[RunRow], causes: list[RunRow]) -> bool:
    """To stop a few calls late does not explain going on for many more."""
    if not all(cause.run.stopped for cause in causes):
        return False
    explained = max(cause.calls_too_many for cause in causes)
    return any(row.calls_too_many > 2 * explained + 2 for row in breaches)


def _ignored_the_model(pattern: CallPattern, run: CallRun) -> bool:
    """An agent went on as ever. One that sends none of its usual requests has refused it."""
    if pattern.step or not pattern.models or not run.billed_in_totals:
        return False
    return not any(name in sent.model for _, name in pattern.models for sent in run.sent)


def _not_tried(test: CallTest) -> NotOffered | Unsupported:
    """It may refuse a way of calling. It cannot know beforehand what the replies will be."""
    varied, control = test.varied, test.control
    is_the_same_call = (varied.step, varied.models) == (control.step, control.models)
    if is_the_same_call and _was_tried(test.run(control)):
        return Unsupported(f"it refused the first call of: {varied.label}")
    return NotOffered(varied.label)


def _was_tried(run: CallRun) -> bool:
    """Not if the subject refused before it sent anything, or lacks a part of the SDK."""
    is_lacking = run.ending and run.ending.is_misuse and run.scenario.steps
    return bool(run.until_stopped.billed) and not is_lacking
