import on_frameworks
import on_sdks
import pytest

STACKS = on_sdks.STACKS | on_frameworks.STACKS


@pytest.mark.parametrize("stack", STACKS)
def test_cost(flowbudget_provider, journal_snapshot, stack):
    flowbudget_provider.script("Hello.")
    STACKS[stack]()
    assert flowbudget_provider.journal == journal_snapshot(tolerance=0.05)
