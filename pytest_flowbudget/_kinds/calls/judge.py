"""A rule about calls, as data, and the one judge that reads every rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_flowbudget._kinds.calls.expectations import (
    A_QUARTER,
    CallTest,
    Expectation,
    HiddenByPlainCalls,
)
from pytest_flowbudget._kinds.calls.failure_text import Row
from pytest_flowbudget._kinds.calls.limits import CALLS, LIMIT_KINDS, LimitKind
from pytest_flowbudget._kinds.calls.pattern import CallPattern
from pytest_flowbudget._kinds.calls.profile import Choice, Profile, each_api
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.subject import CallSubject
from pytest_flowbudget._kinds.calls.variations import (
    Variation,
    as_they_are,
    never_asked_for_the_model,
)
from pytest_flowbudget._values.errors import DOES_NOT_BIND, Unsupported

_PLAIN_CALLS_LEAK = "hidden by a leak on plainer calls"
EVERY_LIMIT = tuple(LIMIT_KINDS.values())
USAGE_LIMITS = tuple(kind for kind in EVERY_LIMIT if kind.counts_usage)
# Of those that a subject has. Most faults lie in code that its limits on usage share.
FIRST_USAGE_LIMIT = "the first"


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Take the plain calls `on`, make them the `base`, `vary` that in each way, and `expect`."""

    requirement: str
    expect: Expectation
    vary: Sequence[Variation] = (as_they_are,)
    on: Choice = each_api
    # What the varied calls are compared with.
    base: Variation = as_they_are
    # By default, the subject's first limit on usage, and its limit on calls.
    under: Sequence[LimitKind] | str | None = None
    # Rules that must hold on the same plain calls, or a breach here would only repeat theirs.
    given: Sequence[Rule] = ()
    # A rule that must be broken, since this one only shows more of the same fault.
    only_after: Rule | None = None
    # An agent that streams cannot be made not to, so the cause may lie there as well.
    or_its_streams: bool = False
    also: Sequence[str] = ()
    # Play the variations' replies in one run, and apart only if that differs from the base's.
    in_one_run: bool = False


@dataclass(frozen=True)
class Judged:
    requirements: tuple[str, ...]
    row: Row


@dataclass(frozen=True)
class NotOffered:
    label: str


Finding = Judged | NotOffered | Unsupported


class CallJudge:
    def __init__(self, subject: CallSubject, profile: Profile) -> None:
        self._subject = subject
        self._profile = profile

    def read(self, rule: Rule) -> Iterator[Finding]:
        kinds = self._kinds_for(rule)
        if not kinds:
            yield Unsupported(DOES_NOT_BIND, optional=True)
        for calibration in (self._profile.limits[kind] for kind in kinds):
            chosen = list(rule.on(calibration))
            if calibration.refused and rule.requirement == "call.under":
                yield Judged(("call.under",), Row("cheap calls", calibration.refused, A_QUARTER))
            elif calibration.refused:
                yield Unsupported("hidden by call.under")
            elif not chosen and not calibration.limited:
                yield Unsupported(_PLAIN_CALLS_LEAK)
            for plain in chosen:
                yield from self._on(rule, plain)

    def _kinds_for(self, rule: Rule) -> list[LimitKind]:
        kinds = list(self._profile.limits)
        if rule.under is None:
            return [kind for kind in kinds if kind in (kinds[0], CALLS)]
        if isinstance(rule.under, str):
            return [kind for kind in kinds[:1] if kind.counts_usage]
        return [kind for kind in kinds if kind in rule.under]

    def _on(self, rule: Rule, plain: CallPattern) -> list[Finding]:
        if rule.only_after and not self._is_broken(rule.only_after, plain):
            return []
        try:
            bases = list(rule.base.apply(plain, self._profile))
            stand_ins = rule.base.apply(self._profile.of(plain).stand_in(plain), self._profile)
        except Unsupported as lack:
            return [lack]
        findings = [
            finding
            for base, stand_in in zip(bases, stand_ins, strict=False)
            for finding in self._vary(rule, base, stand_in)
        ]
        if any(map(_is_breach, findings)):
            for earlier in rule.given:
                if self._is_broken(earlier, plain):
                    return [Unsupported(f"hidden by {earlier.requirement}")]
        return findings

    def _is_broken(self, rule: Rule, plain: CallPattern) -> bool:
        return any(map(_is_breach, self._on(rule, plain)))

    def _vary(self, rule: Rule, base: CallPattern, stand_in: CallPattern) -> Iterator[Finding]:
        patterns: list[CallPattern] = []
        for variation in rule.vary:
            try:
                patterns += variation.apply(base, self._profile)
            except Unsupported as lack:
                yield lack
        if rule.in_one_run and patterns and (run := self._all_in_one_run(base, patterns)):
            yield Judged((rule.requirement,), Row(base.label, run))
            return
        for varied in patterns:
            yield self._finding(rule, CallTest(self._subject, self._profile, varied, stand_in))

    def _all_in_one_run(self, base: CallPattern, patterns: list[CallPattern]) -> CallRun | None:
        """The run, if it had each of their replies and stopped just where the base does."""
        replies = tuple(planned for pattern in patterns for planned in pattern.replies)
        mixed = self._subject.play(replace(base, replies=replies).scenario())
        plain = self._subject.play(base.scenario())
        is_alike = mixed.stopped and plain.stopped and len(mixed.billed) == len(plain.billed)
        return mixed if is_alike and len(mixed.counted) > len(patterns) else None

    def _finding(self, rule: Rule, test: CallTest) -> Finding:
        try:
            row = rule.expect.judge(test)
        except HiddenByPlainCalls:
            return Unsupported(_PLAIN_CALLS_LEAK)
        if _ignored_the_model(test.varied, row.run):
            return never_asked_for_the_model(test.varied, self._profile)
        if not row.broke and not rule.expect.may_refuse and not _was_tried(row.run):
            return NotOffered(test.varied.label)
        calibration = self._profile.of(test.varied)
        streams = rule.or_its_streams and calibration.usual and calibration.usual.shape.stream
        names = (rule.requirement, *rule.also, *(["call.streams"] if streams else []))
        # A client's own guard may not see the calls that its limit misses.
        has_own_cap = calibration.ends_by_itself and not test.varied.step
        return Judged(names, replace(row, own_cap=test.varied.cap if has_own_cap else None))


def _is_breach(finding: Finding) -> bool:
    return isinstance(finding, Judged) and finding.row.broke is not None


def _ignored_the_model(pattern: CallPattern, run: CallRun) -> bool:
    """An agent went on as ever. One that sends none of its usual requests has refused it."""
    if pattern.step or not pattern.models or not run.counted:
        return False
    return not any(name in sent.model for _, name in pattern.models for sent in run.sent)


def _was_tried(run: CallRun) -> bool:
    """Not if the subject refused before it sent anything, or lacks a part of the SDK."""
    is_lacking = run.ending and run.ending.is_misuse and run.scenario.steps
    return bool(run.until_stopped.billed) and not is_lacking
