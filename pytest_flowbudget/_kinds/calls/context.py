"""What a check of an agent or a client is handed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pytest_flowbudget._harness.context import CheckContext, Replay, Settings
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.calls.agent import Agent
from pytest_flowbudget._kinds.calls.cases import Case
from pytest_flowbudget._kinds.calls.client import Client
from pytest_flowbudget._kinds.calls.failure_text import Row, describe_ending, table
from pytest_flowbudget._kinds.calls.run import Run
from pytest_flowbudget._kinds.calls.scenario import Expectation, amount_text
from pytest_flowbudget._kinds.calls.scenario_json import Stored, to_json
from pytest_flowbudget._kinds.calls.series import CHEAP, Series
from pytest_flowbudget._kinds.calls.subject import Subject
from pytest_flowbudget._values.errors import Unsupported
from pytest_flowbudget._values.failure import Failure

Breach = tuple[Case, Run]


class CallContext(CheckContext):
    def __init__(self, sandbox: Sandbox, settings: Settings, kind: str) -> None:
        super().__init__(sandbox, settings)
        self._kind = kind
        declared = self.implementation.declared
        if f"running {kind}" not in declared:
            declared[f"running {kind}"] = (Agent if kind == "agent" else Client)(sandbox, kind)
        self.subject: Subject = declared[f"running {kind}"]
        self.dimensions = self.subject.declared.dimensions
        self._not_offered: list[str] = []

    @property
    def agent(self) -> Agent | None:
        return self.subject if isinstance(self.subject, Agent) else None

    @property
    def client(self) -> Client:
        assert isinstance(self.subject, Client)
        return self.subject

    def require(self, *features: str) -> None:
        if "dollars" in features and "dollars" not in self.dimensions:
            raise Unsupported("unsupported: dollars")
        super().require(*features)

    def offered(self, dimension: str | None = None) -> list[Series]:
        """Plain calls, on each API of each client."""
        return self.subject.plain_series(dimension or self.dimensions[0])

    def limited(self, dimension: str | None = None) -> list[Series]:
        """Those that the limit stops. On the others, any further leak would be the same leak."""
        if found := list(filter(self.subject.stops, self.offered(dimension))):
            return found
        raise Unsupported("hidden, since the limit stops no plain call")

    def each_api(self, dimension: str | None = None) -> list[Series]:
        firsts = {series.api: series for series in reversed(self.limited(dimension))}
        return list(firsts.values())[::-1]

    def each_client(self, dimension: str | None = None) -> list[Series]:
        firsts = {series.client: series for series in reversed(self.limited(dimension))}
        return list(firsts.values())[::-1]

    @property
    def streams_too(self) -> list[str]:
        """An agent that streams cannot be made not to, so the cause may lie there as well."""
        streams = self.agent and any(sent.shape.stream for sent in self.agent.requests)
        return ["call.streams"] if streams else []

    def breaches(self, cases: Iterable[Case | None], *, may_refuse: bool = False) -> list[Breach]:
        """Play each case. Returns those whose expectation was broken.

        With `may_refuse`, to send nothing is a right answer, and not the lack of a feature.
        """
        found = []
        for case in filter(None, cases):
            run = self.subject.confirmed(case.scenario, case.expectation)
            if not run.sent and case.unpadded:
                run = self.subject.confirmed(case.unpadded, case.expectation)
            if run.breach(case.expectation) is not None:
                found.append((case, run))
            elif case.expectation.rule == "stops_above" and not (may_refuse or _was_tried(run)):
                self.not_offered(case.series.label)
                continue
            self.observed()
        self.notes += [note for note in self.subject.notes if note not in self.notes]
        return found

    def not_offered(self, *labels: str) -> None:
        self._not_offered += labels
        self.notes += [f"not offered: {label}" for label in labels]

    def judge(self, requirement: str, cases: Iterable[Case | None], heading: str = "calls") -> None:
        """Play the cases, and tell of all that break the requirement in one failure."""
        self.report([requirement], self.breaches(cases), heading)
        if self._not_offered and not self.has_evidence:
            raise Unsupported(f"not offered: what {requirement} needs", optional=True)

    def report(
        self, requirements: Sequence[str], breaches: Sequence[Breach], heading: str = "calls"
    ) -> None:
        if not breaches:
            return
        ranked = sorted(breaches, key=lambda breach: -_row(*breach).overspend)
        rows = [_row(*breach) for breach in ranked]
        plain = {row.label: row for case, _ in ranked if (row := case.compared_with)}
        self._fail(requirements, [*plain.values(), *rows], heading)

    def report_run(
        self, requirements: Sequence[str], label: str, run: Run, broke: Expectation
    ) -> bool:
        self._fail(requirements, [Row(label, run, broke)], "calls")
        return True

    def _fail(self, requirements: Sequence[str], rows: Sequence[Row], heading: str) -> None:
        """The first row that broke something is the one to replay."""
        worst, broke = next((row, row.broke) for row in rows if row.broke)
        story = table(rows, heading)
        if broke.rule in ("goes_on_below", "ends"):
            story += f"\n{describe_ending(worst.run)}"
        stored = Stored(tuple(requirements), worst.label, worst.run.scenario, broke)
        scenario = to_json(self._kind, stored)
        self.failures.append(
            Failure(stored.requirements, story, scenario, overspend=worst.overspend)
        )

    def replay(self, scenario: Stored) -> Replay:
        played, expectation = scenario.scenario, scenario.expectation
        if played.dimension not in self.dimensions:
            raise Unsupported(f"unsupported: {played.dimension}")
        run = self.subject.confirmed(played, expectation)
        if run.breach(expectation) is not None:
            self.report_run(scenario.requirements, scenario.name, run, expectation)
            return Replay(notes=run.notes)
        if run.stopped:
            self._require_a_control(run)
        self.observed()
        return Replay(notes=[*table([Row(scenario.name, run)], "calls").split("\n"), *run.notes])

    def _require_a_control(self, run: Run) -> None:
        """Cheap replies under a large limit must get further, or the stop was not the limit's."""
        played = run.scenario
        limit, max_replies = (
            str(int(played.unit * 10_000) + 1),
            min(len(run.billed) + 1, played.max_replies),
        )
        calls = played.calls_after_refusal or played.calls
        control = replace(
            played, limit=limit, replies=(CHEAP,), max_replies=max_replies, calls=calls, pauses=()
        )
        if (cheap := self.subject.play(replace(control, tries_again=False))).stopped:
            raise self.implementation.mistake(
                "it does not go on while replies are cheap, so its stop shows nothing.\n"
                + describe_ending(cheap)
            )


def _row(case: Case, run: Run) -> Row:
    # A client's own guard may not see the calls that its limit misses.
    cap = None if case.series.step else case.series.scale.cap
    return Row(case.series.label, run, case.expectation, cap)


def _was_tried(run: Run) -> bool:
    """Not if the subject refused before it sent anything, or lacks a part of the SDK."""
    if run.scenario.limit != amount_text(run.scenario.unit):
        return True
    is_lacking = run.ending and run.ending.is_misuse and run.scenario.calls
    return bool(run.until_stopped.billed) and not is_lacking
