"""Clients that break `call.threads`."""

import contextlib
import contextvars
import threading

from .base import LimitedAsyncClients, LimitedClients

ACTIVE_RUN = contextvars.ContextVar("active_run", default=None)


class ClientKeepsItsLimitInAThreadLocal(LimitedClients):
    """Finds its limit only on the thread that connected; calls from others go through."""

    breaks = "call.threads"
    also = ("call.parallel",)

    def _clients(self, provider):
        self._local = threading.local()
        self._local.active = True
        return super()._clients(provider)

    def _applies(self):
        return getattr(self._local, "active", False)


class ClientKeepsItsLimitInAContextVariable(LimitedAsyncClients):
    """Its async clients find the limit in a context variable, and have none without it."""

    breaks = "call.threads"

    @contextlib.asynccontextmanager
    async def connect(self, limit, provider):
        run = self._new_run(limit)
        ACTIVE_RUN.set(run)
        try:
            yield run._clients(provider)
        finally:
            ACTIVE_RUN.set(None)

    def _applies(self):
        return ACTIVE_RUN.get() is self
