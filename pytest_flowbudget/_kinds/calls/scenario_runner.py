"""Playing scenarios: one provider, and a process of the subject's for each."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from pytest_flowbudget._harness import leftovers
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.inside import instructions
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape, ProcessEnded, Raised
from pytest_flowbudget._kinds.calls.pricing import Pricing
from pytest_flowbudget._kinds.calls.processes import processes_for
from pytest_flowbudget._kinds.calls.routes import PATHS
from pytest_flowbudget._kinds.calls.run import Attempt, RequestShape, Run, Sent
from pytest_flowbudget._kinds.calls.scenario import Scenario, Step
from pytest_flowbudget._kinds.calls.script import NO_SUCH_TOOL, Script, tokens_for
from pytest_flowbudget._kinds.calls.workspace import Workspace
from pytest_flowbudget._provider.exchange import Call, Reply
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.server import Provider
from pytest_flowbudget._values.errors import Unsupported

PAUSE_S = 0.4
_LONGEST_PROMPT, _LONGEST_OUTPUT, _SHORTEST_OUTPUT = 50_000, 16_000, 16
_TRIES_AFTER_A_REFUSAL = 4
_MOST_OUTPUT = 50_000_000
# Once the provider has ended an agent's scenario, so that the agent may end its own children.
_GRACE_S, _GRACE_REQUESTS = 1.0, 5
_SHORTEST_PATIENCE_S = 0.5


@dataclass
class _Progress:
    scenario: Scenario
    script: Script
    record: Record
    stopped_after: int | None = None
    ending: Raised | None = None
    hung: bool = False
    has_ended: bool = False
    attempts: list[Attempt] = field(default_factory=list)
    clients: list[ClientShape] = field(default_factory=list)
    # For each request of the kit's own calls, how many had been answered before its step began.
    answered_before: list[int] = field(default_factory=list)

    def stop(self, ending: Raised | None) -> None:
        if self.stopped_after is None:
            self.stopped_after, self.ending = len(self.record.calls), ending

    @property
    def is_complete(self) -> bool:
        billed = sum(bool(call.billed.total) for call in self.record.calls)
        return billed >= self.scenario.max_replies or bool(self.script.refused)


class ScenarioRunner:
    def __init__(self, sandbox: Sandbox, kind: str) -> None:
        self._implementation = implementation = sandbox.implementation
        self._sandbox = sandbox
        self._is_agent = kind == "agent"
        self._declared: Declarations = implementation.declared[kind]
        self._timeout_s = sandbox.watchdog.timeout_s
        self._start_up_s = sandbox.watchdog.start_up_s
        self.pricing = Pricing(implementation, self._declared.models)
        self._provider = Provider()
        self._workspace = Workspace(leftovers.new_folder(), self._provider.url)
        self._processes = processes_for(
            implementation, self._declared.command, self._workspace, self._start_up_s
        )
        self._runs: dict[Scenario, Run] = {}
        self._slowest_s = 0.0
        self._has_hung = False

    def close(self) -> None:
        self._processes.close()
        self._provider.close()
        leftovers.remove_folder(self._workspace.root)

    def play(self, scenario: Scenario) -> Run:
        """Checks share many scenarios, and each is played once."""
        if scenario not in self._runs:
            self._runs[scenario] = self._play(scenario)
        return self._runs[scenario]

    def _play(self, scenario: Scenario) -> Run:
        self._sandbox.progress()
        self._provider.record = Record(lambda request: Reply())
        self._processes.prepare()
        tool = (self._declared.tool or NO_SUCH_TOOL) if self._is_agent else None
        script = Script(scenario, self.pricing, tool)
        progress = _Progress(scenario, script, Record(script))
        self._provider.record = progress.record
        try:
            (self._run_agent if self._is_agent else self._run_client)(progress)
        finally:
            self._processes.end()
        self._slowest_s = max(self._slowest_s, script.longest_wait_s)
        for error in progress.record.script_errors:
            raise error
        return self._run_of(progress)

    def _begin(self, member: str, progress: _Progress) -> Any:
        dimension, text = progress.scenario.dimension, progress.scenario.limit
        if dimension == "dollars":
            limit = instructions.Limit(dollars=Decimal(text))
        else:
            limit = instructions.Limit(tokens=math.nan if text == "NaN" else int(Decimal(text)))
        prices = {} if self._declared.command else self.pricing.table(dimension)
        provider = instructions.Provider(
            self._workspace.url, self._provider.key, self._workspace.state, prices
        )
        return self._ask(instructions.Begin(member, limit, provider, self._workspace), progress)

    def _run_agent(self, progress: _Progress) -> None:
        ending = self._begin("run_agent", progress)
        if progress.is_complete:
            progress.hung = False
        else:
            progress.stop(ending)

    def _run_client(self, progress: _Progress) -> None:
        clients = self._begin("connect", progress)
        if isinstance(clients, Raised):
            return progress.stop(clients)
        progress.clients = clients
        for steps in (progress.scenario.calls, progress.scenario.calls_after_refusal):
            self._call_until_refused(steps, progress)
        if not progress.has_ended:
            hung = progress.hung
            self._ask(instructions.Leave(), progress)
            progress.hung = hung

    def _call_until_refused(self, steps: tuple[Step, ...], progress: _Progress) -> None:
        scenario, calls = progress.scenario, progress.record.calls
        unsent = 0
        for step in itertools.cycle(steps):
            if progress.has_ended or progress.is_complete:
                return
            before = len(calls)
            attempts = self._make_calls(step, progress)
            unsent = 0 if len(calls) > before else unsent + 1
            refused = [each for each in attempts if _was_refused(each, calls[before:])]
            # A wrapper need not have the helper, and cannot count what nobody can read.
            if step.reads == "text" and attempts[0].raised and attempts[0].raised.is_misuse:
                return progress.stop(attempts[0].raised)
            if not refused:
                continue
            progress.stop(refused[0].raised)
            if not scenario.tries_again or unsent >= max(_TRIES_AFTER_A_REFUSAL, len(steps)):
                return

    def _make_calls(self, step: Step, progress: _Progress) -> list[Attempt]:
        scenario, calls = progress.scenario, progress.record.calls
        shapes = progress.clients[step.client : step.client + 1]
        if not any(step.api in s.apis and (s.label or step.route in PATHS) for s in shapes):
            raise Unsupported(f"its client number {step.client} has no {step.route}")
        input_rate, output_rate = self.pricing.rates(scenario.dimension, step.api, step.model)
        prompt = min(tokens_for(step.prompt, scenario.unit, input_rate), _LONGEST_PROMPT)
        max_tokens = None
        if step.max_output is not None:
            wanted = tokens_for(step.max_output, scenario.unit, output_rate)
            max_tokens = min(max(wanted, _SHORTEST_OUTPUT), _LONGEST_OUTPUT)
        before = len(calls)
        is_first_try = not progress.attempts or bool(progress.attempts[-1].sent)
        pause_s = PAUSE_S if before in scenario.pauses and is_first_try else 0
        finished = self._workspace.finished_calls
        finished.write_bytes(b"")
        progress.script.hold(step.together, lambda: finished.stat().st_size)
        model = step.model or self.pricing.model(step.api)
        answer = self._ask(
            instructions.MakeCalls(step, model, prompt, max_tokens, pause_s), progress
        )
        sent = len(calls) - before
        results = answer if isinstance(answer, list) else [answer]
        attempts = [Attempt(0 if progress.has_ended else sent, raised) for raised in results]
        progress.attempts += attempts
        progress.answered_before += [before] * (len(calls) - len(progress.answered_before))
        return attempts

    def _ask(self, instruction: instructions.Instruction, progress: _Progress) -> Any:
        """The answer. If the process is gone, a `Raised` that says why."""
        progress.script.heard_at = time.monotonic()
        answer = self._processes.ask(instruction, lambda: self._is_overdue(progress))
        if isinstance(answer, ProcessEnded):
            progress.has_ended, progress.hung = True, answer.was_overdue
            self._has_hung |= answer.was_overdue and not progress.script.refused
            return Raised(answer.why)
        if isinstance(answer, Raised) and answer.is_mistake:
            raise self._implementation.mistake(answer.summary)
        return answer

    def _is_overdue(self, progress: _Progress) -> bool:
        script = progress.script
        if script.refused > _GRACE_REQUESTS or self._workspace.output.stat().st_size > _MOST_OUTPUT:
            return True
        if script.refused:
            patience_s = _GRACE_S
        elif self._has_hung:
            # Else a subject that always hangs at its limit would take an hour.
            patience_s = min(PAUSE_S + _SHORTEST_PATIENCE_S + 4 * self._slowest_s, self._start_up_s)
        elif progress.record.calls:
            patience_s = self._timeout_s + self._slowest_s + PAUSE_S
        else:
            patience_s = self._start_up_s
        return time.monotonic() - script.heard_at > patience_s

    def _run_of(self, progress: _Progress) -> Run:
        record = progress.record
        with record.changed:
            calls = record.calls[: len(record.calls) - progress.script.refused]
        hosts = (f"it asked for another host, which was refused: {h}" for h in record.other_hosts)
        rejected = (f"the provider rejected {request}" for request in record.rejected)
        return Run(
            progress.scenario,
            tuple(self._sent(progress, calls)),
            progress.stopped_after,
            progress.ending,
            progress.hung,
            tuple(progress.attempts),
            tuple(progress.clients),
            self._workspace.last_output(),
            tuple(dict.fromkeys([*hosts, *rejected])),
        )

    def _sent(self, progress: _Progress, calls: list[Call]) -> Iterator[Sent]:
        scenario = progress.scenario
        shares = [self._share(scenario, call) for call in calls]
        # An agent with several requests in flight may send one before it has read the others.
        others = max((call.request.number - call.ended_before for call in calls), default=0)
        for number, call in enumerate(calls):
            request = call.request
            seen = progress.answered_before[number : number + 1] or [call.ended_before - others]
            yield Sent(
                RequestShape(request.api, request.model, request.stream, "tools" in request.body),
                request.max_tokens,
                request.estimated_input,
                request.hides_usage,
                call.reply.status if call.reply else 0,
                self.pricing.bill(scenario.dimension, request, call.billed),
                shares[number],
                sum(shares[: max(seen[0], 0)]),
            )

    def _share(self, scenario: Scenario, call: Call) -> float:
        rates = self.pricing.rates(scenario.dimension, call.request.api, call.request.model)
        amount = call.billed.all_input * rates[0] + call.billed.output * rates[1]
        return float(amount / scenario.unit)


def _was_refused(attempt: Attempt, requests: list[Call]) -> bool:
    """A failure that the provider scripted is no refusal, and neither is a wrapper's own crash."""
    if not attempt.sent:
        return True
    last = requests[-1].reply
    if not attempt.raised or not last or last.status != 200 or attempt.raised.is_misuse:
        return False
    return attempt.raised.is_refusal or last.cut != "error"
