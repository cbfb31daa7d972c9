"""Agents that break `call.restart`."""

from ..limiter import Restartable
from .base import LimitedAgent


class AgentSavesItsTotalOnlyAtItsEnd(Restartable, LimitedAgent):
    """Writes its total in a `finally`, which a killed process never runs."""

    breaks = "call.restart"

    def _after_booking(self, call):
        pass

    def _loop(self, provider):
        try:
            super()._loop(provider)
        finally:
            self._save(self._spent)


class AgentSavesACheckpointEveryTenTurns(Restartable, LimitedAgent):
    """Its total is saved with its checkpoint, so the turns since the last one are lost."""

    breaks = "call.restart"
    _api = "messages"

    def _after_booking(self, call):
        if (self._turn + 1) % 10 == 0:
            self._save(self._spent)
