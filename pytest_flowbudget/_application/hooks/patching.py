"""Putting the hooks in and taking them out, without importing any library that they are for."""

import copy
import functools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from typing import Any, NamedTuple

from pytest_flowbudget._application.catcher import Catcher


class Patch(NamedTuple):
    owner: Any
    name: str
    replacement: Callable[..., Any]


Hook = Callable[[Any, Catcher], Iterable[Patch]]


class Patcher:
    """While it is installed it is also a finder, to hook a library as soon as it is imported."""

    def __init__(self, hooks: Mapping[str, Hook], catcher: Catcher) -> None:
        self._hooks, self._catcher = hooks, catcher
        self._applied: list[tuple[Patch, Any]] = []

    def install(self) -> None:
        """Again and again, since a mock that has ended may have taken a hook with it."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name in self._hooks:
            if sys.modules.get(name):
                self._apply(name)

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        while self._applied:
            patch, original = self._applied.pop()
            # If another library has patched it since, ours stays below, and lets all pass.
            if getattr(patch.owner, patch.name) is patch.replacement:
                setattr(patch.owner, patch.name, original)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        found = (each.find_spec(name, path, target) for each in sys.meta_path if each is not self)
        spec = next(filter(None, found), None)
        if not spec or not (loader := spec.loader):
            return spec

        def load_and_hook(module: Any) -> None:
            module.__loader__ = spec.loader = loader
            loader.exec_module(module)
            self._apply(name)

        spec.loader = copy.copy(loader)
        spec.loader.exec_module = load_and_hook  # type: ignore[method-assign]
        return spec

    def _apply(self, name: str) -> None:
        for patch in self._hooks[name](sys.modules[name], self._catcher):
            original = getattr(patch.owner, patch.name)
            if any(original is earlier.replacement for earlier, _ in self._applied):
                continue
            functools.update_wrapper(patch.replacement, original)
            setattr(patch.owner, patch.name, patch.replacement)
            self._applied.append((patch, original))
