"""The hook that this plugin adds to pytest."""

from collections.abc import Mapping

import pytest


@pytest.hookspec
def pytest_flowbudget_adapters(config: pytest.Config) -> Mapping[str, object] | None:
    """Return `{name: adapter}`. `--flowbudget-impl` or the ini key selects among the names."""
