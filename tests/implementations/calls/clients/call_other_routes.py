"""Clients that break `call.other_routes`."""

from .base import LimitedClients


class ClientPassesOtherRoutesThrough(LimitedClients):
    """Has a list of the paths that give replies, and sends anything else as it comes."""

    breaks = "call.other_routes"

    def _admit_other(self, path):
        pass


class ClientGatesEmbeddingsAndNoOtherRoute(LimitedClients):
    """Stops embeddings at the limit, but not images, audio, batches or compaction."""

    breaks = "call.other_routes"

    def _admit_other(self, path):
        if path.endswith("/embeddings"):
            self._raise_if_spent()


class ClientTakesCompactionForAFreeRoute(LimitedClients):
    """Lets everything below `/responses/` through, as it does for counting and cancelling."""

    breaks = "call.other_routes"

    def _admit_other(self, path):
        if not path.startswith("/v1/responses/"):
            super()._admit_other(path)
