"""Importing an adapter from a file or a module."""

import importlib
import importlib.util
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from pytest_flowbudget._values.errors import AdapterError
from pytest_flowbudget._values.tracebacks import their_traceback


@dataclass(frozen=True)
class Origin:
    """Where an adapter comes from: enough for another process to import it too."""

    place: str
    attribute: str | None = None
    folder: str = field(default_factory=os.getcwd)

    @property
    def is_file(self) -> bool:
        return self.place.endswith(".py")


def import_adapter(origin: Origin, source: str, forms: str = "") -> object:
    """`forms` is the advice for a module that does not exist."""
    place = origin.place
    _search_in(origin.folder)  # Plain `pytest` does not.
    try:
        path = Path(origin.folder, place)
        adapter = _import_file(path.resolve()) if origin.is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise AdapterError(source, f"there is no module {place}. {forms}") from None
        problem = f"importing it failed; fix this and run again:\n{their_traceback(error)}"
        raise AdapterError(source, problem) from None
    for part in origin.attribute.split(".") if origin.attribute else ():
        if not hasattr(adapter, part):
            raise AdapterError(source, f"{place} has no {part}. Check the name after the colon.")
        adapter = getattr(adapter, part)
    return adapter


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    _search_in(str(path.parent))
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_in(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)
