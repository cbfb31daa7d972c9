"""Flow engines that are right, given what they declare."""

import re

from ..meter import volatile_path
from ..variations import real_time_ms
from .engine import BadHeader, Engine


class EngineOnRealTime(Engine):
    """Reads the machine's clock, and says so."""

    legal = True
    unsupported = frozenset({"clock"})

    def now_ms(self):
        return real_time_ms()


class EngineWithoutRestart(Engine):
    """Keeps the day's total only for the life of the process, and says so."""

    legal = True
    unsupported = frozenset({"restart"})

    def ledger_path(self):
        return volatile_path(self.world)


class EngineWithoutRetries(Engine):
    """Makes one attempt of each step, and says so."""

    legal = True
    unsupported = frozenset({"retries"})

    def retries(self, step):
        return 0


class EngineWithTokensOnly(Engine):
    """Refuses every limit but one on a run's tokens, and says so."""

    legal = True
    unsupported = frozenset({"dollars", "wallclock", "day"})
    header_keys = frozenset({"tokens"})

    def read_shorthand(self, text):
        raise BadHeader("only tokens can be limited")


class EngineThatLimitsOnlyTime(Engine):
    """Records all spend but limits only a run's wallclock, with no retries, and says so."""

    legal = True
    unsupported = frozenset({"dollars", "tokens", "day", "retries"})
    header_keys = frozenset({"wallclock"})

    def read_shorthand(self, text):
        raise BadHeader("only wallclock can be limited")

    def retries(self, step):
        return 0


class EngineWithNoDayAndNoState(Engine):
    """Limits a run's dollars and time but not its tokens, stores nothing, and says so."""

    legal = True
    unsupported = frozenset({"tokens", "day", "restart"})
    header_keys = frozenset({"dollars", "wallclock"})
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)/(run)")

    def new_run_id(self):
        return "run"

    def store(self, charge):
        """Nothing outlives the run."""
