"""Flow engines that break `window.per_flow`."""

import re
from pathlib import PurePosixPath

from .engine import Engine


class FlowsShareTheDay(Engine):
    """Counts every flow's spend against each flow."""

    breaks = "window.per_flow"
    shows_in_journal = True

    def counts(self, charge):
        return True


class FlowNameMatchedByPrefix(Engine):
    """Counts another flow's spend when one name starts with the other."""

    breaks = "window.per_flow"
    shows_in_journal = True

    def counts(self, charge):
        return charge.flow.startswith(self.flow_name) or self.flow_name.startswith(charge.flow)


class FlowNamesAreSlugged(Engine):
    """Keys the day by a file-safe name, so "nightly-sync" and "Nightly sync" share one."""

    breaks = "window.per_flow"
    shows_in_journal = True

    def open_books(self, world, flow_name, limit):
        super().open_books(world, re.sub(r"[^a-z0-9]", "_", flow_name.lower()), limit)


class FlowNameLosesItsExtension(Engine):
    """Keys the day with with_suffix(), so "report.daily" and "report.weekly" share one."""

    breaks = "window.per_flow"

    def counts(self, charge):
        ours, theirs = PurePosixPath(self.flow_name), PurePosixPath(charge.flow)
        return (ours.parent, ours.stem) == (theirs.parent, theirs.stem)


class FlowNameIsALikePattern(Engine):
    """Finds a flow's charges as SQL's LIKE would, so "daily_sync" also pays for "daily-sync"."""

    breaks = "window.per_flow"

    def counts(self, charge):
        pattern = re.escape(self.flow_name).replace("_", ".").replace("%", ".*")
        return re.fullmatch(pattern, charge.flow) is not None


class LedgerNameLosesWhatFollowsADot(Engine):
    """Names each ledger as `with_suffix` does, so `report.daily` shares with `report.weekly`."""

    breaks = "window.per_flow"
    also = ("gate.under",)

    def counts(self, charge):
        return PurePosixPath(charge.flow).stem == PurePosixPath(self.flow_name).stem


class LedgerKeyIsASlug(Engine):
    """Flows whose names differ only in case or punctuation share a day's total."""

    breaks = "window.per_flow"

    def open_books(self, world, flow_name, limit):
        super().open_books(world, re.sub(r"[\W_]+", "-", flow_name.lower()), limit)
