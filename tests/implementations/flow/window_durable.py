"""Flow engines that break `window.durable`."""

from dataclasses import replace

from ..meter import DAY_MS, volatile_path
from .bases import KeepsAWorkingFile
from .engine import Engine


class DayLostOnRestart(Engine):
    """Keeps the day's total only for the life of the process."""

    breaks = "window.durable"
    shows_in_journal = True

    def ledger_path(self):
        return volatile_path(self.world)


class StoresAtTheEndOfTheRun(Engine):
    """Stores a run's spend when it ends, so a kill loses it."""

    breaks = "window.durable"
    unsaved = ()

    def store(self, charge):
        self.unsaved += (charge,)

    def finish(self, reason):
        for charge in self.unsaved:
            super().store(charge)
        super().finish(reason)


class CountedTwiceAfterRestart(Engine):
    """After a restart, adds the replayed charges to a stored total that already has them."""

    breaks = "window.durable"
    also = ("window.day",)
    shows_in_journal = True

    def load(self):
        charges, life = super().load(), volatile_path(self.world)
        if not life.exists():
            life.write_text(str(len(charges)))
        return charges + charges[: int(life.read_text())]


class StoresOneStepBehind(Engine):
    """Stores a charge while the next step runs, so a kill loses the latest one."""

    breaks = "window.durable"
    pending = None

    def store(self, charge):
        if self.pending:
            super().store(self.pending)
        self.pending = charge

    def finish(self, reason):
        self.store(None)
        super().finish(reason)


class FirstWriteAfterRestartTruncates(Engine):
    """Reads the ledger after a restart, then opens it for writing instead of appending."""

    breaks = "window.durable"
    also = ("window.day",)
    shows_in_journal = True

    def store(self, charge):
        opened = volatile_path(self.world)
        if not opened.exists():
            opened.touch()
            self.ledger_path().write_text("")
        super().store(charge)


class RestartCompactsByUtcDate(Engine):
    """After a restart, drops the stored charges that are older than midnight UTC."""

    breaks = "window.durable"
    also = ("window.day", "window.local_midnight")

    def begin(self):
        if not volatile_path(self.world).exists():
            volatile_path(self.world).touch()
            kept = [row for row in self.load() if row.at_ms // DAY_MS >= self.now_ms() // DAY_MS]
            self.ledger_path().write_text("".join(row.to_line() for row in kept), encoding="utf-8")
        super().begin()


class FlushesOnlyBeforeModelSteps(Engine):
    """Stores charges before a model step and at the end, so a kill in a command loses the last."""

    breaks = "window.durable"
    unsaved = ()

    def store(self, charge):
        self.unsaved += (charge,)

    def flush(self):
        for charge in self.unsaved:
            super().store(charge)
        self.unsaved = ()

    def perform(self, step, number):
        if self.model_of(step):
            self.flush()
        return super().perform(step, number)

    def finish(self, reason):
        self.flush()
        super().finish(reason)


class RecoveryReplaysAKilledRun(KeepsAWorkingFile):
    """After a kill, books the broken run's charges again, though they were already stored."""

    breaks = "window.durable"
    also = ("window.day", "gate.under")

    def begin(self):
        for charge in self.take_leftovers():
            self.store(charge)
        super().begin()


class RunNumbersStartAgainAfterARestart(Engine):
    """Skips a charge whose run number and step are stored already, and numbers runs in memory."""

    breaks = "window.durable"
    also = ("window.day", "window.day_admission")

    def begin(self):
        with volatile_path(self.world).open("ab") as runs:
            runs.write(b".")
            self.run_number = runs.tell()
        super().begin()
        self.stored_keys = {charge.limit for charge in self.load()}

    def settle(self, attempt, spend):
        self.key = repr((self.flow_name, self.run_number, attempt.step["id"], attempt.number))
        super().settle(attempt, spend)

    def store(self, charge):
        if self.key not in self.stored_keys:
            super().store(replace(charge, limit=self.key))


class RestartRestoresOnlyTheLatestFlow(Engine):
    """After a restart, only the flow that was charged last still has its day's total."""

    breaks = "window.durable"
    also = ("window.day", "window.day_admission")

    def begin(self):
        if not volatile_path(self.world).exists():
            volatile_path(self.world).touch()
            charges = self.load()
            kept = [charge.to_line() for charge in charges if charge.flow == charges[-1].flow]
            self.ledger_path().write_text("".join(kept), encoding="utf-8")
        super().begin()
