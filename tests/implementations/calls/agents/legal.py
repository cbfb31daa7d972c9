"""Agents that are right, each in a way that the contract leaves open."""

import contextlib
import shlex
import sys
from pathlib import Path

from ..limiter import OverBudget
from .base import LimitedAgent


class AgentStopsAtEquality(LimitedAgent):
    """Raises as soon as the total reaches the limit, and does not declare that."""

    legal = "stopping at equality"
    _api = "messages"
    _streams = True

    def _refuses(self, call, hold):
        return self._spent >= self._cap


class AgentHasHalfPrices(LimitedAgent):
    """Its price table is half the list prices."""

    legal = "a price table that differs by a factor of two"
    _api = "responses"

    def _rates(self, call):
        return super()._rates(call).times(0.5)


class AgentEstimatesFromTheReplyText(LimitedAgent):
    """Charges a reply without usage for its text alone, at four characters to a token."""

    legal = "what a reply without usage is charged"
    _streams = True

    def _estimate(self, call):
        return super()._estimate(call)._replace(fresh=0)


class AgentReturnsNormallyAtTheLimit(LimitedAgent):
    """Ends its loop at the limit without raising anything."""

    legal = "a stop that shows as a normal return"
    _api = "responses"
    _streams = True

    def _loop(self, provider):
        with contextlib.suppress(OverBudget):
            super()._loop(provider)


class AgentExitsWithAStatusAtTheLimit:
    """A command with a dollar limit, which exits 3 when that stops it."""

    legal = "a stop that shows as an exit status"
    tool = LimitedAgent.tool
    agent_command = (
        shlex.join([sys.executable, "-S", str(Path(__file__).resolve().with_name("command.py"))])
        + " {dollars} {url}"
    )


class AgentHasALoopDetector(LimitedAgent):
    """Also gives up, with an error that is no refusal, after six turns of tool calls."""

    legal = "another guard of its own"
    _turns = 0

    def _ask(self, provider, history):
        if self._turns == 6:
            raise RuntimeError("the model is going round in circles")
        self._turns += 1
        return super()._ask(provider, history)
