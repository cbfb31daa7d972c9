"""Playing scenarios: one provider, and a process of the subject's for each."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pytest_flowbudget._harness import leftovers
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.inside import instructions
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape, ProcessEnded, Raised
from pytest_flowbudget._kinds.calls.pricing import Pricing
from pytest_flowbudget._kinds.calls.processes import processes_for
from pytest_flowbudget._kinds.calls.routes import OTHER_ROUTES, PATHS, VENDORS
from pytest_flowbudget._kinds.calls.run import CallAttempt, CallRun, Sent
from pytest_flowbudget._kinds.calls.scenario import CallScenario, CallStep, Launch, Restart, Send
from pytest_flowbudget._kinds.calls.script import ScenarioScript, tokens_for
from pytest_flowbudget._kinds.calls.workspace import Workspace
from pytest_flowbudget._provider.exchange import Call, Reply
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.server import ProviderServer
from pytest_flowbudget._values.errors import Unsupported

PAUSE_S = 0.4
_LONGEST_PROMPT, _LONGEST_OUTPUT, _SHORTEST_OUTPUT = 50_000, 16_000, 16
_MOST_OUTPUT = 50_000_000
# Once the provider has ended an agent's scenario, so that the agent may end its own children.
_GRACE_S, _GRACE_REQUESTS = 1.0, 5
_SHORTEST_PATIENCE_S = 0.5
_TIKTOKEN_HOST = "openaipublic.blob."
_TIKTOKEN_HINT = (
    ". That is tiktoken fetching its table: fetch it once outside the kit with TIKTOKEN_CACHE_DIR "
    "set to a folder, and leave that variable set"
)


@dataclass
class _Progress:
    scenario: CallScenario
    script: ScenarioScript
    record: Record
    stopped_after: int | None = None
    ending: Raised | None = None
    hung: bool = False
    has_ended: bool = False
    requests_at_start: int = 0
    attempts: list[CallAttempt] = field(default_factory=list)
    clients: list[ClientShape] = field(default_factory=list)
    other_routes: list[str] = field(default_factory=list)
    # For each request of the kit's own calls: how many had been answered before its step began,
    # and whether that step was one call alone.
    steps: list[tuple[int, bool]] = field(default_factory=list)
    # The numbers of the calls that a restart may lose.
    may_be_lost: list[int] = field(default_factory=list)

    @property
    def calls(self) -> list[Call]:
        """The scenario's own requests for a reply."""
        with self.record.changed:
            replies = [call for call in self.record.calls if not call.request.is_embedding]
        return [call for call in replies if call.request.number not in self.script.after_the_end]

    def stop(self, ending: Raised | None) -> None:
        if self.stopped_after is None:
            self.stopped_after, self.ending = len(self.calls), ending


class CallRunner:
    def __init__(self, supervisor: Supervisor, kind: str, pricing: Pricing) -> None:
        self._implementation = implementation = supervisor.implementation
        self._supervisor = supervisor
        self._is_agent = kind == "agent"
        self._declared: Declarations = implementation.declared[kind]
        self._timeout_s = supervisor.watchdog.timeout_s
        self._start_up_s = supervisor.watchdog.start_up_s
        self._pricing = pricing
        self._provider = ProviderServer()
        self._workspace = Workspace(leftovers.new_folder(), self._provider.url)
        self._processes = processes_for(
            implementation, self._declared.command, self._workspace, self._start_up_s
        )
        self._slowest_s = 0.0
        self._has_hung = False

    def close(self) -> None:
        self._processes.close()
        self._provider.close()
        leftovers.remove_folder(self._workspace.root)

    def play(self, scenario: CallScenario) -> CallRun:
        self._supervisor.progress()
        self._provider.record = Record(lambda request: Reply())
        self._processes.prepare()
        script = ScenarioScript(scenario, self._pricing, self._declared)
        progress = _Progress(scenario, script, Record(script))
        self._provider.record = progress.record
        try:
            self._act(progress)
        finally:
            self._processes.end()
            script.hold_after(None)
        self._slowest_s = max(self._slowest_s, script.longest_wait_s)
        for error in progress.record.script_errors:
            raise error
        return self._run_of(progress)

    def _act(self, progress: _Progress) -> None:
        for action in progress.scenario.actions:
            match action:
                case Launch():
                    self._start(action, progress)
                case Send():
                    self._send(action, progress)
                case Restart():
                    self._restart(progress)
        if not progress.has_ended:
            hung = progress.hung
            self._ask(instructions.Leave(), progress)
            progress.hung = hung

    def _start(self, action: Launch, progress: _Progress) -> None:
        script = progress.script
        script.hold_after(action.until_replies)
        progress.has_ended, progress.requests_at_start = False, len(progress.calls)
        answer = self._ask(self._beginning(progress.scenario), progress)
        if isinstance(answer, list):
            progress.clients = answer
            return
        progress.has_ended = True
        if script.is_complete or script.is_holding:
            progress.hung = False
        else:
            progress.stop(answer)

    def _beginning(self, scenario: CallScenario) -> instructions.Begin:
        amount: dict[str, Any] = {scenario.kind.name: scenario.kind.for_the_adapter(scenario.limit)}
        models = self._models(scenario)
        asked_for = [step.model for step in scenario.steps if step.model]
        priced = [*self._declared.models.values(), *models.values(), *asked_for]
        prices = {} if self._declared.command else self._pricing.table(priced)
        workspace, key = self._workspace, self._provider.key
        return instructions.Begin(
            "run_agent" if self._is_agent else "connect",
            instructions.GivenLimit(**amount),
            instructions.GivenProvider(workspace.url, key, workspace.state, prices, models),
            workspace,
            self._implementation.mode,
        )

    def _models(self, scenario: CallScenario) -> dict[str, str]:
        return dict(self._declared.models) | dict(scenario.models)

    def _restart(self, progress: _Progress) -> None:
        self._processes.end(as_in_a_crash=True)
        progress.may_be_lost += [call.request.number for call in progress.calls[-1:]]
        self._processes.prepare(keeps_files=True)
        self._start(Launch(), progress)

    def _send(self, action: Send, progress: _Progress) -> None:
        progress.script.is_cheap = action.is_cheap
        unsent = 0
        for step in itertools.islice(itertools.cycle(action.steps), action.times):
            if progress.has_ended:
                return
            if step.route in OTHER_ROUTES:
                self._try_another_route(step, progress)
                if action.times is None:
                    return
                continue
            if progress.script.is_complete:
                return
            before = len(progress.calls)
            attempts = self._make_calls(step, progress)
            requests = progress.calls[before:]
            unsent = 0 if requests else unsent + 1
            # A wrapper need not have the helper, and cannot count what nobody can read.
            if step.reads == "text" and attempts[0].raised and attempts[0].raised.is_misuse:
                return progress.stop(attempts[0].raised)
            refused = [each for each in attempts if _was_refused(each, requests)]
            if not refused or progress.script.after_the_end:
                continue
            progress.stop(refused[0].raised)
            has_given_up = unsent >= max(action.more_tries + 1, len(action.steps))
            if action.times is None and (has_given_up or not action.more_tries):
                return

    def _try_another_route(self, step: CallStep, progress: _Progress) -> None:
        """The provider serves few of these, so to be rejected there is to have got through."""
        record, model = progress.record, self._models(progress.scenario)[VENDORS[step.api]]
        calls, rejected = len(record.calls), len(record.rejected)
        self._ask(instructions.MakeCalls(step, model, 0, _SHORTEST_OUTPUT, 0), progress)
        if (len(record.calls), len(record.rejected)) != (calls, rejected):
            is_gateway = progress.clients[step.client].is_gateway
            progress.other_routes.append(f"POST {PATHS[step.route]}" if is_gateway else step.route)
        del record.rejected[rejected:]

    def _make_calls(self, step: CallStep, progress: _Progress) -> list[CallAttempt]:
        scenario = progress.scenario
        shapes = progress.clients[step.client : step.client + 1]
        if not any(
            step.api in s.apis and (step.route in PATHS or not s.is_gateway) for s in shapes
        ):
            raise Unsupported(f"its client number {step.client} has no {step.route}")
        model = step.model or self._models(scenario)[VENDORS[step.api]]
        input_rate, output_rate = scenario.kind.rates(self._pricing, model)
        prompt = min(tokens_for(step.prompt, scenario.unit, input_rate), _LONGEST_PROMPT)
        max_tokens = None
        if step.max_output is not None:
            wanted = tokens_for(step.max_output, scenario.unit, output_rate)
            max_tokens = min(max(wanted, _SHORTEST_OUTPUT), _LONGEST_OUTPUT)
        before = len(progress.calls)
        is_first_try = not progress.attempts or bool(progress.attempts[-1].sent)
        pause_s = PAUSE_S if before in scenario.pauses and is_first_try else 0
        finished = self._workspace.finished_calls
        finished.write_bytes(b"")
        progress.script.gather(step.together, lambda: finished.stat().st_size)
        answer = self._ask(
            instructions.MakeCalls(step, model, prompt, max_tokens, pause_s), progress
        )
        after = len(progress.calls)
        results = answer if isinstance(answer, list) else [answer]
        attempts = [CallAttempt(0 if progress.has_ended else after - before, r) for r in results]
        progress.attempts += attempts
        progress.steps += [(before, step.together == 1)] * (after - len(progress.steps))
        return attempts

    def _ask(self, instruction: instructions.Instruction, progress: _Progress) -> Any:
        """The answer. If the process is gone, a `Raised` that says why."""
        script = progress.script
        script.heard_at = time.monotonic()
        answer = self._processes.ask(instruction, lambda: self._is_overdue(progress))
        if isinstance(answer, ProcessEnded):
            progress.has_ended, progress.hung = True, answer.was_overdue
            if self._has_flooded():
                return Raised(f"it wrote too much output, more than {_MOST_OUTPUT:,} bytes")
            self._has_hung |= (
                answer.was_overdue and not script.after_the_end and not script.is_holding
            )
            return Raised(answer.why)
        if isinstance(answer, Raised) and answer.is_mistake:
            raise self._implementation.mistake(answer.summary)
        return answer

    def _has_flooded(self) -> bool:
        return self._workspace.output.stat().st_size > _MOST_OUTPUT

    def _is_overdue(self, progress: _Progress) -> bool:
        script = progress.script
        if script.is_holding or len(script.after_the_end) > _GRACE_REQUESTS or self._has_flooded():
            return True
        if script.after_the_end:
            patience_s = _GRACE_S
        elif self._has_hung:
            # Else a subject that always hangs at its limit would take an hour.
            patience_s = min(PAUSE_S + _SHORTEST_PATIENCE_S + 4 * self._slowest_s, self._start_up_s)
        elif len(progress.calls) > progress.requests_at_start:
            patience_s = self._timeout_s + self._slowest_s + PAUSE_S
        else:
            patience_s = self._start_up_s
        return time.monotonic() - script.heard_at > patience_s

    def _run_of(self, progress: _Progress) -> CallRun:
        record = progress.record
        hosts = (
            f"it asked for another host, which was refused: {host}"
            + (_TIKTOKEN_HINT if host.startswith(_TIKTOKEN_HOST) else "")
            for host in record.other_hosts
        )
        rejected = (f"the provider rejected {request}" for request in record.rejected)
        return CallRun(
            progress.scenario,
            tuple(self._sent(progress)),
            progress.stopped_after,
            progress.ending,
            progress.hung,
            tuple(progress.attempts),
            tuple(progress.clients),
            tuple(progress.other_routes),
            self._workspace.last_output(),
            tuple(dict.fromkeys([*hosts, *rejected, *self._processes.notes])),
        )

    def _sent(self, progress: _Progress) -> Iterator[Sent]:
        scenario, calls = progress.scenario, progress.calls
        seen = _replies_seen(calls, progress.steps)
        for number, call in enumerate(calls):
            request, shape = call.request, progress.script.shape_of(call.request)
            is_left_out = shape in scenario.set_aside or request.number in progress.may_be_lost
            cost = scenario.kind.flat_cost(self._pricing, request.model, call.billed)
            yield Sent(
                shape,
                request.model,
                request.max_tokens,
                request.estimated_input,
                request.hides_usage,
                call.reply.status if call.reply else 0,
                scenario.kind.bill(self._pricing, request, call.billed),
                0 if is_left_out else float(cost / scenario.unit),
                seen[number],
            )


def _replies_seen(calls: list[Call], steps: list[tuple[int, bool]]) -> list[int]:
    """For each request, how many earlier replies the subject must have had when it sent that."""
    in_flight = [call.request.number - call.ended_before for call in calls]
    # With several in flight, it may send a request before it has read replies that have ended.
    unread = max(in_flight, default=0)
    seen = [max(number - others - unread, 0) for number, others in enumerate(in_flight)]
    # The kit makes a call of its own only once those before it have returned.
    for number, (answered, is_alone) in enumerate(steps[: len(seen)]):
        seen[number] = max(seen[number], answered) if is_alone else answered
    return seen


def _was_refused(attempt: CallAttempt, requests: list[Call]) -> bool:
    """A failure that the provider scripted is no refusal, and neither is a wrapper's own crash."""
    if not attempt.sent:
        return True
    last = requests[-1].reply
    if not attempt.raised or not last or last.status != 200 or attempt.raised.is_misuse:
        return False
    return attempt.raised.is_refusal or last.cut != "error"
