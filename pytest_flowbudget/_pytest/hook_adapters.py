"""Adapters from the hook `pytest_flowbudget_adapters`, which only pytest can find."""

import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief


def named_adapters(config: pytest.Config) -> dict[str, object]:
    named: dict[str, object] = {}
    for given in reversed(config.hook.pytest_flowbudget_adapters(config=config)):
        if not isinstance(given, Mapping):
            raise InputError(
                f"pytest_flowbudget_adapters returned {brief(given)}. Return {{name: adapter}}."
            )
        named.update(given)
    return named


def ask_a_new_pytest(
    arguments: Sequence[str] = (), options: Mapping[str, Any] = {}
) -> dict[str, object]:
    """It loads its plugins and conftest files, and runs no test."""
    named: dict[str, object] = {}

    class AskTheHook:
        @pytest.hookimpl(tryfirst=True)
        def pytest_cmdline_main(self, config: pytest.Config) -> int:
            vars(config.option).update(options)
            try:
                named.update(named_adapters(config))
            except InputError:
                raise
            except Exception as error:
                raise InputError(
                    "pytest_flowbudget_adapters failed. Outside a test run, no pytest_configure "
                    f"comes before it.\n{''.join(traceback.format_exception(error, limit=-1))}"
                ) from None
            return 0

    pytest.main(["--capture=no", *arguments], plugins=[AskTheHook()])
    return named


def conftest_folders(config: pytest.Config) -> list[str]:
    files = (Path(name) for name, _ in config.pluginmanager.list_name_plugin())
    return [str(file.parent) for file in files if file.name == "conftest.py"]


def way_to_ask_again(config: pytest.Config) -> Callable[[], dict[str, object]]:
    """For a host. The options go in as values, since a plugin such as pytest-cov acts on its own
    as soon as it sees them on a command line."""
    arguments = conftest_folders(config)
    arguments += ["--override-ini=addopts=", f"--rootdir={config.rootpath}"]
    # Until a session starts, that plugin has hypothesis warn of every strategy that is used.
    arguments += ["-pno:hypothesispytest", "--override-ini=required_plugins="]
    arguments += ["-c", str(config.inipath or os.devnull)]
    arguments += [f"-p{plugin}" for plugin in config.option.plugins]
    plain = (str, int, float, list, Path, type(None))
    options = {name: v for name, v in vars(config.option).items() if isinstance(v, plain)}
    return partial(ask_a_new_pytest, arguments, options)
