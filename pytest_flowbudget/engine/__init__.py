"""The reference flow engine: budget header, preflight, gate and journal. It needs no pytest."""

from pytest_flowbudget.engine._header import BudgetHeader
from pytest_flowbudget.engine._journal import JournalError, total_spend
from pytest_flowbudget.engine._preflight import preflight
from pytest_flowbudget.engine._prices import PRICES
from pytest_flowbudget.engine._runner import Attempt, Engine, RunResult
from pytest_flowbudget.engine._usage import read_usage

__all__ = [
    "PRICES",
    "Attempt",
    "BudgetHeader",
    "Engine",
    "JournalError",
    "RunResult",
    "preflight",
    "read_usage",
    "total_spend",
]
