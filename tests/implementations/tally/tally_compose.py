"""Tallies that break `tally.compose`."""

from .budget import AbortError, TallyAdapter


class CombinationTakesTheLastReason(TallyAdapter):
    """A combination fires once, but each later source overwrites its reason."""

    breaks = "tally.compose"

    def join(self, source, combined):
        super().join(source, combined)
        source.add_listener(lambda *_: setattr(combined, "reason", source.reason))


class CombinationIgnoresItsThirdSource(TallyAdapter):
    """A combination follows only two signals."""

    breaks = "tally.compose"

    def any_signal(self, signals):
        return super().any_signal(list(signals)[:2])


class CombinationMissesAnEarlierAbort(TallyAdapter):
    """A combination does not notice a source that had already fired."""

    breaks = "tally.compose"

    def join(self, source, combined):
        if not source.aborted:
            super().join(source, combined)


class CombinationWrapsPlainReasons(TallyAdapter):
    """A combination wraps a reason that is not an exception in an `AbortError`."""

    breaks = "tally.compose"

    def join(self, source, combined):
        def forward(*_):
            reason = source.reason
            combined.fire(reason if isinstance(reason, BaseException) else AbortError(reason))

        if source.aborted:
            forward()
        else:
            source.add_listener(forward)


class CombinationsReasonComesLate(TallyAdapter):
    """A combination calls its listeners, and only then takes its source's reason."""

    breaks = "tally.compose"

    def join(self, source, combined):
        def follow(*_):
            if not combined.aborted:
                combined.fire(None)
                combined.reason = source.reason

        if source.aborted:
            follow()
        else:
            source.add_listener(follow)
