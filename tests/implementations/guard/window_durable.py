"""Guards that break `window.durable`."""

from dataclasses import replace

from ..meter import DAY_MS, Charge, volatile_path
from ..windows import FixedWindow
from .guard import Guard, GuardAdapter


class GuardForgetsOnRestart(GuardAdapter):
    """Keeps the day's total only for the life of the process."""

    breaks = "window.durable"

    class Subject(Guard):
        def ledger_path(self):
            return volatile_path(self.world)


class GuardSurvivesOnlyOneRestart(GuardAdapter):
    """Keeps the ledger of the previous life of the process, and of none before it."""

    breaks = "window.durable"
    also = ("window.day",)

    class Subject(Guard):
        def load(self):
            started = volatile_path(self.world)
            ledger, backup = self.ledger_path(), self.world.state_dir / "charges.previous"
            if not started.exists():
                started.touch()
                ledger.touch()
                ledger.replace(backup)
            lines = backup.read_text(encoding="utf-8").splitlines()
            return [*map(Charge.from_line, lines), *super().load()]


class GuardRestoresOnlyInputTokens(GuardAdapter):
    """A restart brings back the day's dollars and input tokens, but not its output tokens."""

    breaks = "window.durable"
    also = ("window.day", "window.day_admission", "spend.tokens")

    class Subject(Guard):
        def __init__(self, limit, world):
            self.world = world
            if not volatile_path(world).exists():
                volatile_path(world).touch()
                kept = [replace(c, spend=replace(c.spend, tokens_output=0)) for c in self.load()]
                self.ledger_path().write_text("".join(c.to_line() for c in kept), encoding="utf-8")
            super().__init__(limit, world)


class RestartOpensANew24HourWindow(GuardAdapter):
    """Keeps its 24-hour window in memory, though it does not list `restart` as unsupported."""

    breaks = "window.durable"
    day_window = "24h"

    class Subject(FixedWindow, Guard):
        def ledger_path(self):
            return volatile_path(self.world)


class RestartReloadsFromUtcMidnight(GuardAdapter):
    """After a restart, reloads only charges since UTC midnight, which may be late in the day."""

    breaks = "window.durable"
    also = ("window.day", "window.local_midnight", "window.day_admission")

    class Subject(Guard):
        def load(self):
            memory = volatile_path(self.world)
            if not memory.exists():
                memory.write_text(str(self.now_ms() // DAY_MS * DAY_MS), encoding="utf-8")
            since_ms = int(memory.read_text(encoding="utf-8"))
            return [charge for charge in super().load() if charge.at_ms >= since_ms]


class SmallChargesWaitForAFlush(GuardAdapter):
    """Stores charges once they add up to a cent, and on exit. A kill loses the rest."""

    breaks = "window.durable"

    class Subject(Guard):
        flush_microdollars = 10_000
        pending = ()

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.flush()

        def store(self, charge):
            self.pending += (charge,)
            if sum(each.spend.microdollars for each in self.pending) >= self.flush_microdollars:
                self.flush()

        def flush(self):
            for charge in self.pending:
                super().store(charge)
            self.pending = ()
