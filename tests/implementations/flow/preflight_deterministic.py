"""Flow engines that break `preflight.deterministic`."""

import itertools
import zlib

from .engine import Engine


class RefusalOrderAlternates(Engine):
    """Lists several unpriced models backwards every other time."""

    breaks = "preflight.deterministic"
    # On the class, so that the order also differs between two fresh adapters.
    directions = itertools.cycle([1, -1])

    def price_refusals(self):
        refusals = super().price_refusals()
        return refusals[:: next(self.directions)] if len(refusals) > 1 else refusals


class RepeatedRefusalIsShortened(Engine):
    """Names every unpriced model the first time, and only one when the flow is run again."""

    breaks = "preflight.deterministic"

    def price_refusals(self):
        refusals = super().price_refusals()
        told = self.world.state_dir / f"told-{zlib.crc32(repr(refusals).encode())}"
        if told.exists():
            return refusals[:1]
        told.touch()
        return refusals
