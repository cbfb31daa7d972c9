"""The changes that the fixture makes to this process's environment, and their undoing."""

import os

from pytest_flowbudget._provider.environment import redirected
from pytest_flowbudget._provider.incoming import by_way_of


class Variables:
    def __init__(self, url: str, key: str) -> None:
        self._url, self._key = url, key
        self._before: dict[str, str | None] = {}
        self._ours: dict[str, str | None] = {}

    def redirect(self) -> None:
        now = dict(os.environ)
        wanted = redirected(now, self._url, self._key) | _loopback_without_proxy(now)
        for name in now.keys() | wanted.keys():
            if now.get(name) != wanted.get(name):
                self._before.setdefault(name, now.get(name))
                self._ours[name] = wanted.get(name)
                _set(name, wanted.get(name))

    def lead_back_to(self, url: str) -> None:
        """Restores the variables that stood for this address of the user's own."""
        for name, before in self._before.items():
            if (
                before
                and before.startswith(url)
                and self._ours[name] == by_way_of(self._url, before)
            ):
                _set(name, before)

    def restore(self, *, keeping_later_changes: bool = False) -> None:
        for name, before in self._before.items():
            if not keeping_later_changes or os.environ.get(name) == self._ours[name]:
                _set(name, before)


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _loopback_without_proxy(environ: dict[str, str]) -> dict[str, str]:
    """Or a child process would ask the user's proxy for the provider."""
    if not any(name.lower() in ("http_proxy", "all_proxy") for name in environ):
        return {}
    hosts = environ.get("no_proxy") or environ.get("NO_PROXY") or ""
    if hosts == "*":
        return {}
    listed = dict.fromkeys(filter(None, [*hosts.split(","), "127.0.0.1"]))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(listed))
