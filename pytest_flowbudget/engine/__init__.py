"""The reference flow engine: budget header, preflight, gate and journal. It needs no pytest."""

from pytest_flowbudget.engine._attempt import Attempt
from pytest_flowbudget.engine._engine import Engine, RunResult
from pytest_flowbudget.engine._errors import JournalError, ResumeError
from pytest_flowbudget.engine._header import BudgetHeader
from pytest_flowbudget.engine._journal import total_spend
from pytest_flowbudget.engine._preflight import preflight
from pytest_flowbudget.engine._prices import CACHE_PRICES, PRICES
from pytest_flowbudget.engine._usage import read_attempt, read_usage

__all__ = [
    "CACHE_PRICES",
    "PRICES",
    "Attempt",
    "BudgetHeader",
    "Engine",
    "JournalError",
    "ResumeError",
    "RunResult",
    "preflight",
    "read_attempt",
    "read_usage",
    "total_spend",
]
