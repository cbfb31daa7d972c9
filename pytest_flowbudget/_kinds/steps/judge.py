"""From observations to findings. The judge shares no logic with the reference engine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.account import Account, RunTotals
from pytest_flowbudget._kinds.steps.judge_gate import gate_findings
from pytest_flowbudget._kinds.steps.judge_guard import total_findings, unpriced_findings
from pytest_flowbudget._kinds.steps.judge_journal import (
    order_findings,
    spend_findings,
    verb_findings,
)
from pytest_flowbudget._kinds.steps.judge_preflight import Preflight
from pytest_flowbudget._kinds.steps.observation import Observation
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief

_ONLY_SHOULD = (Symptom.ADMITTED, Symptom.RETRIED)


@dataclass(frozen=True)
class JudgedScenario:
    scenario: Scenario
    statements: list[RunTotals]
    findings: list[Finding]

    @property
    def observations(self) -> list[Observation]:
        return [statement.observation for statement in self.statements]


def judge(
    implementation: Implementation, scenario: Scenario, observations: list[Observation]
) -> JudgedScenario:
    account = Account(implementation, scenario.zone)
    statements = [account.enter(observation) for observation in observations]
    findings: list[Finding] = []
    books_are_off = False
    for index, statement in enumerate(statements):
        found = list(_run_findings(implementation, scenario, statement))
        findings += [
            replace(f, run=index, is_secondary=f.is_secondary or books_are_off) for f in found
        ]
        books_are_off |= any(map(_upsets_later_runs, found))
    return JudgedScenario(scenario, statements, findings + list(_changing_refusals(observations)))


def _upsets_later_runs(finding: Finding) -> bool:
    in_the_books = finding.symptom in (Symptom.WRONG_ENTRY, Symptom.WRONG_TOTAL)
    return in_the_books or finding.requirement == "preflight.missing_price"


def _run_findings(
    implementation: Implementation, scenario: Scenario, statement: RunTotals
) -> Iterator[Finding]:
    observation = statement.observation
    preflight = Preflight(scenario, observation, implementation.prices)
    if preflight.is_left_open:
        return
    if observation.crash:
        finding = _crash_finding(statement, preflight, observation.crash)
        hint = (
            _guard_hint(implementation, finding, observation.crash)
            if implementation.is_guard
            else ""
        )
        yield replace(finding, message=finding.message + hint)
    elif implementation.is_guard:
        yield from _guard_findings(implementation, statement, preflight)
    elif observation.killed:
        yield from gate_findings(statement, is_guard=False)
    else:
        yield from verb_findings(observation)
        if preflight.due or preflight.refusals:
            yield from preflight.findings()
        else:
            yield from _flow_findings(implementation, statement)


def _flow_findings(implementation: Implementation, statement: RunTotals) -> Iterator[Finding]:
    books = list(spend_findings(statement, implementation))
    gate = list(gate_findings(statement, is_guard=False))
    # Wrong books mislead the gate, unless all that is wrong is a time that it does not limit.
    timed = "wallclock" in statement.boundary.amounts
    misled = any(timed or finding.part not in ("wallclock_ms", "status") for finding in books)
    # A wrong entry often comes with wrong neighbours; only the first step with one is reported.
    yield from _echoes([f for f in books if f.attempts == books[0].attempts], False)
    yield from _echoes([f for f in books if f.attempts != books[0].attempts], True)
    for finding in _without_preludes(gate):
        yield from _echoes([finding], misled or bool(books) and finding.part == "totals")
    out_of_turn = any(finding.symptom is Symptom.PLAIN for finding in gate)
    unbooked = any(finding.too_low and finding.part != "wallclock_ms" for finding in books)
    yield from _echoes(list(order_findings(statement.observation)), out_of_turn or unbooked)


def _guard_findings(
    implementation: Implementation, statement: RunTotals, preflight: Preflight
) -> Iterator[Finding]:
    totals = list(total_findings(statement, implementation))
    yield from totals
    if preflight.unpriced:
        yield from _echoes(list(unpriced_findings(statement, preflight.unpriced)), bool(totals))
    else:
        gate = list(gate_findings(statement, is_guard=True))
        yield from _echoes(_without_preludes(gate), bool(totals))


def _without_preludes(findings: list[Finding]) -> list[Finding]:
    """A gate that lets everything through also lets a first step or a retry through."""
    overran = any(finding.symptom is Symptom.OVERRAN for finding in findings)
    return [replace(f, is_secondary=overran and f.symptom in _ONLY_SHOULD) for f in findings]


def _echoes(findings: list[Finding], are_echoes: bool) -> list[Finding]:
    return [
        replace(finding, is_secondary=finding.is_secondary or are_echoes) for finding in findings
    ]


def _crash_finding(statement: RunTotals, preflight: Preflight, crash: Crash) -> Finding:
    run, attempts = statement.observation.run, len(statement.observation.performed)
    message = crash.story
    if due := run.flaw or preflight.due:
        return Finding(due, Symptom.PLAIN, message, attempts, part="crash")
    if not run.limit:
        requirement = "spend.ungated"
    elif statement.must_stop(attempts):
        requirement = "gate.exceeded" if attempts else "window.day_admission"
    else:
        requirement = "gate.under"
    return Finding(requirement, Symptom.CRASHED, message, attempts)


def _guard_hint(implementation: Implementation, finding: Finding, crash: Crash) -> str:
    if implementation.supports("pricing") and "NoneType" in str(crash.error):
        return '\nNote that usage.dollars is None unless "pricing" is listed in unsupported.'
    is_due = finding.requirement in ("gate.exceeded", "preflight.missing_price")
    return '\nIf that means "refused", list it in refusal_errors.' * (is_due and not crash.halted)


def _changing_refusals(observations: list[Observation]) -> Iterator[Finding]:
    earlier: dict[str, list[tuple[object, object]]] = {}
    for index, observation in enumerate(observations):
        if observation.crash or not (observation.refusals or earlier):
            continue
        refusals = [(refusal["kind"], refusal.get("model")) for refusal in observation.refusals]
        first = earlier.setdefault(repr(observation.run.flow()), refusals)
        if first != refusals:
            message = f"its refusals were {brief(first)}, and now are {brief(refusals)}"
            yield Finding("preflight.deterministic", Symptom.PLAIN, message, run=index)
            return
