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
        run = self._new_run(limit, provider)
        ACTIVE_RUN.set(run)
        try:
            yield run._clients(provider)
        finally:
            ACTIVE_RUN.set(None)

    def _applies(self):
        return ACTIVE_RUN.get() is self


class ClientLosesItsLimitInAThreadPool(LimitedClients):
    """Its plain clients find the limit in a context variable, which a pool's threads lack."""

    breaks = "call.threads"
    also = ("call.parallel",)

    def _clients(self, provider):
        ACTIVE_RUN.set(self)
        return super()._clients(provider)

    def _applies(self):
        return ACTIVE_RUN.get() is self


class ClientKeepsATotalPerThread(LimitedClients):
    """Avoids a lock by giving each thread a total of its own, and so the whole limit."""

    breaks = "call.threads"
    also = ("call.parallel",)

    def __init__(self):
        self._local = threading.local()

    @property
    def _spent(self):
        return getattr(self._local, "spent", 0)

    @_spent.setter
    def _spent(self, total):
        self._local.spent = total


class ClientMissesStreamsFromOtherThreads(LimitedClients):
    """Its code for streams finds the limit only on the thread that connected."""

    breaks = "call.threads"

    def _clients(self, provider):
        self._home = threading.get_ident()
        return super()._clients(provider)

    def _admit(self, call):
        call.is_missed = call.streamed and threading.get_ident() != self._home
        super()._admit(call)

    def _amount(self, call):
        return 0 if call.is_missed else super()._amount(call)
