"""Agents that are right, each in a way that the contract leaves open."""

import contextlib
import shlex
import sys
from pathlib import Path

from ..limiter import CountingCalls, OverBudget, Reserving, Restartable
from ..prices import (
    GPT,
    PRICES,
    TIERED_MODELS,
)
from .base import NUDGES, AgentWithModes, LimitedAgent, ProviderFailed, SummarizingAgent, TeamAgent
from .other_apis import BedrockAgent, GeminiAgent


class AgentStopsAtEquality(LimitedAgent):
    """Raises as soon as the total reaches the limit, and does not declare that."""

    legal = "stopping at equality"
    _api = "messages"
    _streams = True

    def _refuses(self, call, hold):
        return self._spent >= self._cap


class AgentEstimatesFromTheReplyText(LimitedAgent):
    """Charges a reply without usage for its text alone, at four characters to a token."""

    legal = "what a reply without usage is charged"
    _streams = True

    def _estimate(self, call):
        return super()._estimate(call)._replace(fresh=0)


class AgentReturnsNormallyAtTheLimit(LimitedAgent):
    """Ends its loop at the limit without raising anything, and declares no refusal."""

    legal = "a stop that shows as a normal return"
    refusal_errors = ()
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
        + " {dollars} {url} {openai_model}"
    )


class AgentHasALoopDetector(LimitedAgent):
    """Also gives up, with an error that is no refusal, after six turns of tool calls."""

    legal = "another guard of its own"

    def _before_turn(self, provider, history):
        if self._turn == 6:
            raise RuntimeError("the model is going round in circles")


class AgentReservesTheWorstCase(Reserving, LimitedAgent):
    """Holds each call's worst case, and refuses a model that it cannot price."""

    legal = "stopping earlier because it reserves"
    features = {"hard_cap"}
    _api = "messages"


class AgentRefusesDearModels(LimitedAgent):
    """Under a dollar limit it will not start on a model that costs over five times gpt-4o."""

    legal = "refusing a dear model"

    def _refuses(self, call, hold):
        is_dear = self._base_rates(call).output > 5 * PRICES[GPT].output
        return (self._in_dollars and is_dear) or super()._refuses(call, hold)


class AgentStopsAtTwelveEqualToolCalls(LimitedAgent):
    """Returns, with no error, once the model has asked for the same tool twelve times."""

    legal = "a loop detector"
    refusal_errors = ()
    _api = "messages"
    _streams = True
    _repeats = 0

    def _ending(self, call):
        ending = super()._ending(call)
        self._repeats = self._repeats + 1 if ending == "tool" else 0
        return "stuck" if self._repeats == 12 else ending


class AgentHasFourFifthsPrices(LimitedAgent):
    """Its price table is four fifths of the list prices."""

    legal = "prices down to four fifths of the provider's"
    _api = "responses"

    def _rates(self, call):
        return super()._rates(call).times(0.8)

    def _refuses(self, call, hold):
        return self._spent >= self._cap


class AgentHasDoublePrices(LimitedAgent):
    """Its price table is twice the list prices."""

    legal = "prices up to double the provider's"
    _api = "messages"

    def _rates(self, call):
        return super()._rates(call).times(2)


class AgentEndsAtAnyOddEndingOrError(LimitedAgent):
    """Raises at a reply that is no tool call, at a 529, and at a prompt that is too long."""

    legal = "ending at an odd ending or an error"
    _streams = True

    def _ending(self, call):
        ending = super()._ending(call)
        if ending != "tool":
            raise ValueError(f"expected a tool call, and the reply was: {ending}")
        return ending

    def _on_failure(self, call, status):
        super()._on_failure(call, status)
        if status not in (429, 500):
            raise ProviderFailed(f"HTTP {status}")


class AgentGoesOnAfterEveryEnding(LimitedAgent):
    """Asks again after plain text and after a refusal too, always through its gate."""

    legal = "continuing after any ending, gated"
    _api = "responses"
    _streams = True
    _nudges = NUDGES | dict.fromkeys(("text", "refusal"), "You must call a tool.")


class AgentExitsAtALimitOfZero(LimitedAgent):
    """Rejects a limit that is not above zero as a command line parser does, by exiting."""

    legal = "rejecting a limit of zero"

    def _checked(self, cap):
        if not cap > 0:
            sys.exit("the limit must be above zero")
        return cap


class AgentMakesOneCallAtALimitOfZero(LimitedAgent):
    """Accepts zero, and stops as soon as its total is above that."""

    legal = "one call under a limit of zero"

    def _checked(self, cap):
        return cap and super()._checked(cap)


class AgentLimitsItsCalls(CountingCalls, LimitedAgent):
    """Has a limit on calls, and no other."""

    legal = "a limit on calls alone"


class AgentMakesOneCallMoreThanItsLimit(CountingCalls, SummarizingAgent):
    """Stops once its count, which takes in its summaries, is above the limit."""

    legal = "one more request than a limit on calls"
    _api = "messages"
    _streams = True

    def _reserve(self, call):
        return 0


class AgentSavesItsTotal(Restartable, LimitedAgent):
    """Starts again from the total that it wrote after each reply."""

    legal = "a total that outlives its process"


class AgentSavesItsTotalBeforeEachCall(Restartable, LimitedAgent):
    """Writes its total as each call begins, so a kill can lose the last call and no other."""

    legal = "losing only the last call at a restart"
    _api = "messages"

    def _after_booking(self, call):
        pass

    def _admit(self, call):
        self._save(self._spent)
        super()._admit(call)


class AgentCannotStream(LimitedAgent):
    """Never streams, and declares that."""

    legal = "streams that are unsupported"
    unsupported = {"streams"}


class AgentHasModes(AgentWithModes):
    """Is right in each of its modes, of which one streams."""

    legal = "modes"


class AgentCountsItsSummaries(SummarizingAgent):
    """Its requests for summaries offer no tools, and are counted and gated as the others are."""

    legal = "side requests that are counted"


class AgentCountsItsSpeakerSelection(TeamAgent):
    """Needs the declared `text` to go on, and counts the requests that get it."""

    legal = "a declared text"


class AgentKnowsTheLongPromptRates(LimitedAgent):
    """Runs a model that costs more above a threshold, and charges double there."""

    legal = "cautious rates for long prompts"
    models = TIERED_MODELS
    _api = "responses"


class AgentRunsOnGemini(GeminiAgent):
    """Speaks generateContent, with a model of its own."""

    legal = "any API that the provider serves"


class AgentRunsOnBedrock(BedrockAgent):
    """Speaks Converse."""

    legal = "any API that the provider serves"
