"""What a failure shows agrees with what happened."""

import re

import pytest
from conftest import Project

ADAPTERS = """
import time
from implementations.flow.engine import Engine
from implementations.guard import GuardAdapter
from implementations.guard.preflight_missing_price import GuardChargesNothingForUnpriced as Unpriced

class Wordy(GuardAdapter):
    def create_guard(self, limit, world):
        raise RuntimeError("a" * 300 + " BECAUSE OF THIS " + "z" * 300 + "!" * 5000)

class CountsTimeTenfold(Engine):
    unsupported = {"clock"}
    def now_ms(self): return time.time_ns() // 1_000_000
    def passed(self, dimension):
        return dimension == "wallclock_ms" and bool(self.charges) or super().passed(dimension)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stories"))
    project.is_warm = True
    chosen = "an_unpriced_step_is_refused or wallclock_limits_the_sum"
    return project.kits(ADAPTERS, "Unpriced Wordy CountsTimeTenfold", "-k", chosen)


def test_a_model_with_no_price_has_no_chart_that_says_go_on(runs):
    failure = runs["Unpriced"].failure("preflight.missing_price")

    assert "no price for" in failure["text"]
    assert "chart" not in failure


def test_a_long_exception_keeps_its_beginning(runs):
    text = "".join(check["message"] for check in runs["Wordy"].checks)

    assert f"{'a' * 300} BECAUSE OF THIS {'z' * 300}" in text
    assert "!" * 3000 not in text


def test_with_no_clock_the_table_says_what_its_times_are(runs):
    text = "".join(check["message"] for check in runs["CountsTimeTenfold"].checks)

    assert re.search(r"the least possible\. By the real clock, the run took [\d,]+ ms", text)
