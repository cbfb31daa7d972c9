"""What a check of an agent or a client is handed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pytest_flowbudget._harness.context import CheckContext, Replay, Settings
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.calls.agent_profile import profile_of_an_agent
from pytest_flowbudget._kinds.calls.client_profile import profile_of_a_client
from pytest_flowbudget._kinds.calls.failure_text import (
    REPLIES_TO_FIND_A_BOUND,
    RunRow,
    describe_ending,
    table,
)
from pytest_flowbudget._kinds.calls.judge import (
    CallJudge,
    Hidden,
    Judged,
    NotOffered,
    Rule,
    RuleOutcome,
)
from pytest_flowbudget._kinds.calls.profile import CallProfile
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.scenario import CHEAP, Launch, Send
from pytest_flowbudget._kinds.calls.scenario_json import Stored, to_json
from pytest_flowbudget._kinds.calls.subject import subject_of
from pytest_flowbudget._values.errors import DOES_NOT_BIND, Unsupported
from pytest_flowbudget._values.failure import Failure

_OUT_OF_REACH = 10_000
_ENDS_BY_ITSELF = (
    "it ends by itself after {} requests, so no longer run was tried; if that is a loop detector, "
    "turn it off or make the tool's result vary"
)


class CallContext(CheckContext):
    def __init__(self, supervisor: Supervisor, settings: Settings, kind: str) -> None:
        super().__init__(supervisor, settings)
        self._subject = subject_of(supervisor, kind, settings.shared_folder)

    @property
    def _profile(self) -> CallProfile:
        """Made once. The runs that it is made from are kept, so an error is soon repeated."""
        subject = self._subject
        if not subject.profile:
            make = profile_of_an_agent if subject.kind == "agent" else profile_of_a_client
            subject.profile = make(subject)
        return subject.profile

    def require_claim(self, feature: str) -> None:
        if feature not in self.implementation.claimed:
            raise Unsupported(f"not claimed: {feature}", optional=True)

    def require_refusal_errors(self) -> None:
        if self._subject.declared.command or not self.implementation.refusal_errors:
            raise Unsupported("the adapter has no refusal_errors", optional=True)

    def judge(self, *rules: Rule, heading: str = "calls", otherwise: str | None = None) -> None:
        """All that breaks one requirement is reported in one failure.

        `otherwise` is why nothing was tested, for rules that may not apply. Without it, they pass.
        """
        judge = CallJudge(self._subject, self._profile)
        outcomes = [outcome for rule in rules for outcome in judge.read(rule)]
        self._note(outcomes)
        breaches: dict[tuple[str, ...], list[RunRow]] = defaultdict(list)
        for each in outcomes:
            if isinstance(each, Judged) and each.row.broke:
                breaches[each.requirements].append(each.row)
        for requirements, rows in breaches.items():
            self._fail(requirements, list(dict.fromkeys(rows)), heading)
        if not breaches and (lack := _why_not_tested(outcomes, otherwise)):
            raise lack
        self.observed()

    def _note(self, outcomes: list[RuleOutcome]) -> None:
        refused = [each.label for each in outcomes if isinstance(each, NotOffered)]
        limits = self._profile.limits.values()
        caps = [len(each.requests) for each in limits if each.ends_by_itself and each.requests]
        self.notes += [
            f"limits judged: {', '.join(kind.name for kind in self._profile.limits)}",
            *(_ENDS_BY_ITSELF.format(cap) for cap in caps[:1]),
            *(f"not offered: {label}" for label in (*self._profile.not_offered, *refused)),
            *self._subject.hints,
            *self._subject.notes,
        ]

    def _fail(self, requirements: Sequence[str], rows: list[RunRow], heading: str) -> None:
        """The row that lets most through is the one to replay."""
        rows = [row for row in rows if not any(each.tells_more_than(row) for each in rows)]
        worst, *others = sorted(rows, key=lambda row: -row.overspend)
        worst = self._played_for_longer(worst) if self.settings.shrink else worst
        assert worst.broke
        plain = {row.label: row for each in (worst, *others) if (row := each.compared_with)}
        message = table([*plain.values(), worst, *others], heading)
        if not worst.broke.is_about_leaks:
            message += f"\n{describe_ending(worst.run)}"
        message = "\n".join([message, *self._subject.hints])
        mode = self.implementation.mode
        stored = Stored(tuple(requirements), worst.label, worst.run.scenario, worst.broke, mode)
        scenario = to_json(self._subject.kind, stored)
        self.failures.append(
            Failure(
                stored.requirements,
                message,
                scenario,
                overspend=worst.overspend,
                amount=worst.amount,
            )
        )

    def _played_for_longer(self, row: RunRow) -> RunRow:
        scenario = row.run.scenario
        if scenario.steps or row.run.stopped or row.own_cap or not row.broke:
            return row
        replies = max(scenario.max_replies, REPLIES_TO_FIND_A_BOUND)
        longer = self._subject.play(replace(scenario, max_replies=replies))
        return row if longer.breach(row.broke) is None else replace(row, run=longer)

    def replay(self, scenario: Stored) -> Replay:
        played, condition = scenario.scenario, scenario.condition
        if played.kind not in self._subject.declared.kinds:
            raise Unsupported(f"unsupported: {played.kind.name}")
        if scenario.mode in self.implementation.modes:
            self.implementation.mode = scenario.mode
        run = self._subject.confirmed(played, condition)
        if run.breach(condition) is not None:
            self._fail(scenario.requirements, [RunRow(scenario.name, run, condition)], "calls")
            return Replay(notes=run.notes)
        if run.stopped:
            self._require_that_it_works(run)
        self.observed()
        return Replay(notes=[*table([RunRow(scenario.name, run)], "calls").split("\n"), *run.notes])

    def _require_that_it_works(self, run: CallRun) -> None:
        """Cheap replies under a large limit must get further, or the stop was not the limit's."""
        played = run.scenario
        sends = [each for each in played.actions if isinstance(each, Send) and each.times is None]
        steps = [replace(step, model=None) for each in sends[-1:] for step in each.steps]
        cheap = replace(
            played,
            limit=str(int(played.unit * _OUT_OF_REACH) + 1),
            replies=(CHEAP,),
            max_replies=min(len(run.billed_in_totals) + 1, played.max_replies),
            actions=(Launch(), Send(tuple(steps))) if steps else (Launch(),),
            models=(),
            set_aside=(),
            pauses=(),
        )
        if (again := self._subject.play(cheap)).stopped:
            raise self.implementation.mistake(
                "it does not go on while replies are cheap, so its stop shows nothing.\n"
                + describe_ending(again)
            )


def _why_not_tested(outcomes: list[RuleOutcome], otherwise: str | None) -> Unsupported | None:
    """What was not tried is not passed. What is optional matters only if nothing was judged."""
    lacks = [each for each in outcomes if isinstance(each, Unsupported)]
    if untried := [lack for lack in lacks if not lack.optional]:
        return min(untried, key=lambda lack: isinstance(lack, Hidden))
    if any(isinstance(each, Judged) for each in outcomes):
        return None
    if lacks:
        hidden = [lack for lack in lacks if isinstance(lack, Hidden)]
        return min(hidden or lacks, key=lambda lack: str(lack).startswith(DOES_NOT_BIND))
    if outcomes or otherwise:
        return Unsupported(f"not offered: {otherwise or 'such calls'}", optional=True)
    return None
