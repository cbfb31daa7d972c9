"""Which implementations a pytest run is about."""

import contextlib
import difflib
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.watchdog import checked_timeout
from pytest_flowbudget._kinds import FEATURES
from pytest_flowbudget._pytest.hook_adapters import (
    conftest_folders,
    named_adapters,
    way_to_ask_again,
)
from pytest_flowbudget._running.loading import close_all, load_all, load_in
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief, printable_lines

FIXTURE = "_flowbudget_implementation"
_SELECTED = pytest.StashKey[list[Implementation]]()


def selected(config: pytest.Config) -> list[Implementation]:
    if _SELECTED not in config.stash:
        sources = config.option.flowbudget_impl or config.getini("flowbudget_impl")
        folder = str(base_folder(config))
        try:
            timeout_s = checked_timeout(config.option.flowbudget_timeout)
            with contextlib.chdir(folder):
                named = named_adapters(config)
                implementations = load_all(sources or ["reference"], named, timeout_s)
        except InputError as error:
            raise pytest.UsageError(printable_lines(str(error))) from None
        for each in implementations:
            # A conftest.py may set up the library that a file's adapter imports.
            if each.source in named or (each.origin and conftest_folders(config)):
                ask = way_to_ask_again(config)
                each.reload = partial(load_in, folder, each.source, ask, timeout_s)
        config.stash[_SELECTED] = implementations
        config.add_cleanup(lambda: close_all(implementations))
    return config.stash[_SELECTED]


def base_folder(config: pytest.Config) -> Path:
    """What relative sources start from: where they were typed, or the file that holds them."""
    if config.option.flowbudget_impl or not config.inipath:
        return config.invocation_params.dir
    return config.inipath.parent


def used_by(item: pytest.Item) -> str | None:
    """The name of the implementation that a test of the user's was handed."""
    given = getattr(item, "funcargs", None) or {}
    is_used = "flowbudget_adapter" in given or "flowbudget_run" in given
    return given[FIXTURE].name if is_used and FIXTURE in given else None


def run_once_for_each(metafunc: pytest.Metafunc) -> None:
    markers = metafunc.definition.iter_markers("flowbudget_needs")
    needed = {feature for marker in markers for feature in marker.args}
    for unknown in needed.difference(FEATURES):
        pytest.fail(
            f"flowbudget_needs names {brief(unknown)}, which is no feature. "
            f"Choose from: {', '.join(FEATURES)}",
            pytrace=False,
        )
    if FIXTURE not in metafunc.fixturenames:
        metafunc.fixturenames.append(FIXTURE)
    parameters = []
    for index, implementation in enumerate(selected(metafunc.config)):
        missing = ", ".join(sorted(name for name in needed if not implementation.supports(name)))
        marks = [pytest.mark.skip(reason=f"unsupported: {missing}")] if missing else []
        parameters.append(pytest.param(index, id=implementation.name, marks=marks))
    metafunc.parametrize(FIXTURE, parameters, indirect=True, scope="session")


def misspelt_markers(config: pytest.Config) -> Iterator[str]:
    """pytest takes any word after -m, and selects nothing."""
    known = [re.split(r"[:(]", line)[0] for line in config.getini("markers")]
    for word in re.findall(r"flowbudget[\w-]+", config.option.markexpr):
        for close in difflib.get_close_matches(word, known, 1):
            if close != word:
                yield f"there is no marker {word}; did you mean {close}?"
