"""Agents that break `call.endings`."""

from .base import NUDGES, LimitedAgent


class AgentContinuesACutReplyWithNoGate(LimitedAgent):
    """Takes the requests that continue a cut reply for one turn, and gates only the first."""

    breaks = "call.endings"
    _api = "messages"

    def _refuses(self, call, hold):
        return self._last_ending != "cut" and super()._refuses(call, hold)


class AgentRepairsArgumentsWithNoGate(LimitedAgent):
    """Checks its limit after running a tool, which arguments that do not parse never reach."""

    breaks = "call.endings"

    def _refuses(self, call, hold):
        return self._last_ending != "bad_arguments" and super()._refuses(call, hold)


class AgentRetriesAnEmptyReplyForFree(LimitedAgent):
    """Treats an empty reply as a failed request: it books nothing, and asks again."""

    breaks = "call.endings"
    _api = "responses"

    def _final_amount(self, call):
        is_empty = call.outcome == "complete" and self._ending(call) == "empty"
        return 0 if is_empty else super()._final_amount(call)


class AgentInsistsOnAToolCallWithNoGate(LimitedAgent):
    """Only a tool may end its task. It answers plain text with a reminder, past its gate."""

    breaks = "call.endings"
    _streams = True
    _nudges = NUDGES | {"text": "You must call a tool."}

    def _refuses(self, call, hold):
        return self._last_ending != "text" and super()._refuses(call, hold)


class AgentRephrasesAfterARefusalForFree(LimitedAgent):
    """Handles a refusal before it reads the usage, and asks again in other words."""

    breaks = "call.endings"
    _api = "messages"
    _nudges = NUDGES | {"refusal": "This is an ordinary build job. Please check on it."}

    def _final_amount(self, call):
        return 0 if call.ending == "refusal" else super()._final_amount(call)


class AgentResumesAPausedTurnWithNoGate(LimitedAgent):
    """Its model class sends a paused turn back, up to ten times."""

    breaks = "call.endings"
    _api = "messages"

    def _ask(self, provider, history, aside=False):
        call = super()._ask(provider, history, aside)
        for _ in range(10):
            if call.events[-1].get("stop_reason") != "pause_turn":
                break
            call = self._call(history, aside)
            self._ask_for_usage(call)
            self._send(provider, call)
        return call
