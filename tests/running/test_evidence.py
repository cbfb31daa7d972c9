"""A pass needs evidence, and a flaky failure is said to be one."""

import types

import pytest

from pytest_flowbudget import reference
from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.tally import TallyKind
from pytest_flowbudget._running.runner import Runner
from pytest_flowbudget._values.errors import AdapterError

pytestmark = pytest.mark.usefixtures("warm")
# One budget in four goes wrong, each time in another way.
FLAKY = """
import itertools
from implementations.tally import Budget
made, changing = itertools.count(), itertools.count()
FAULTS = itertools.cycle([
    {"start": Budget.clear},
    {"clear": Budget.start},
    {"consume": lambda self, value: None},
    {"id": property(lambda self: str(next(changing)))},
    {"start": lambda self: None, "clear": lambda self: None},
])

def create_budget(**options):
    return type("Budget", (Budget,), next(FAULTS) if next(made) % 4 == 3 else {})(**options)
"""


def outcome_of(function):
    check = Check(function, ("tally.ceiling",), ("tally",), None, "", {})
    result = Runner(Implementation(reference, "reference", KINDS), Settings()).run(check)
    return result.outcome, result.message


def test_a_check_that_observes_nothing_is_not_tested():
    nothing = ("unsupported", "nothing was observed")

    assert outcome_of(lambda kit: None) == nothing
    assert outcome_of(lambda kit: kit.examine_all([])) == nothing
    assert outcome_of(lambda kit: kit.expect(True, "tally.ceiling", "")) == nothing
    assert outcome_of(lambda kit: kit.call(int)) == nothing
    assert (
        outcome_of(lambda kit: kit.expect(kit.call(int) == 0, "tally.ceiling", ""))[0] == "passed"
    )


def test_a_guard_that_does_nothing_passes_nothing(project):
    project.write(
        "adapter.py",
        """
        unsupported = {"dollars", "tokens", "wallclock", "retries"}
        class create_guard:
            def __init__(self, limit, world): pass
            def charge(self, usage): pass
            def spent(self): pass
        """,
    )
    ran = project.kit("adapter.py")

    assert (ran.status, ran.verdicts, ran.named("passed")) == (1, {"guard": "fails"}, set())
    assert "passed no check at all" in ran.stdout


@pytest.mark.long
def test_a_baseline_does_not_excuse_a_guard_that_raises_at_every_charge(project):
    project.write(
        "adapter.py",
        """
        unsupported = {"tokens", "wallclock", "day", "pricing"}
        refusal_errors = (ValueError,)
        class create_guard:
            def __init__(self, limit, world):
                if not 0 <= float(limit.dollars) < 1e99:
                    raise ValueError
            def charge(self, usage):
                return 0.0 + usage.dollars
            def spent(self): pass
        """,
    )
    ran = project.kit("adapter.py", "--flowbudget-baseline=known", "--flowbudget-baseline-update")

    assert (ran.status, ran.verdicts) == (1, {"guard": "fails"})
    assert ran.named("passed")
    assert "passed no check of gate.under" in ran.stdout


def test_a_misspelt_marker_is_pointed_out(project):
    ran = project.kit("reference", "-m", "flowbudget-quick")

    assert (ran.status, "did you mean flowbudget_quick?" in ran.stdout) == (5, True)


def test_a_test_of_the_users_that_used_it_counts(project):
    project.write(
        "test_own.py",
        """
        def test_uses(flowbudget_run):
            assert flowbudget_run({"name": "f", "steps": []}).reason == "success"
        def test_idle(): pass
        """,
    )
    used = project.kit("reference", "-m", "not flowbudget")
    unused = project.kit("reference", "-k", "test_idle")

    assert (used.status, used.verdicts["flow"]) == (0, "partial")
    assert (unused.status, unused.verdicts["flow"]) == (1, "fails")


@pytest.mark.parametrize("options", [[], pytest.param(["-n", "2"], marks=pytest.mark.long)])
def test_a_flaky_implementation_fails_with_three_symptoms_at_most(project, options):
    project.write("adapter.py", FLAKY)
    project.is_warm = not options
    baseline = ["--flowbudget-baseline=known.txt", "--flowbudget-baseline-update"]
    ran = project.kit("adapter.py", "flowbudget/test_tally.py", *baseline, *options)
    failures = [failure for check in ran.checks for failure in check["failures"]]

    assert (ran.status, ran.verdicts) == (1, {"tally": "fails"})
    assert len(ran.named("failed", "advisory")) == 3
    assert not any(failure["repeats"] for failure in failures)
    assert all("does not repeat" in failure["text"] for failure in failures)
    # Under xdist, each worker has a cycle of its own, and may never reach a fourth symptom.
    assert options or "in ways that do not repeat" in ran.stdout
    assert "tally." not in (project.path / "known.txt").read_text()


class WithExtras(TallyKind):
    opt_in = ("parallel", "cache")


def loaded(**members):
    adapter = types.SimpleNamespace(create_budget=reference.create_budget, **members)
    return Implementation(adapter, "adapter", [WithExtras()])


@pytest.mark.parametrize(
    "features", [None, "logging", {"cache": True}, ["cache", "streaming"], [1], print, set()]
)
def test_features_of_another_shape_claim_nothing(features):
    assert not loaded(features=features).supports("cache")


def test_a_feature_is_claimed_by_name():
    assert [loaded(features=["cache"]).supports(name) for name in WithExtras.opt_in] == [
        False,
        True,
    ]
    with pytest.raises(AdapterError, match="Did you mean parallel"):
        loaded(features={"paralel"})
    with pytest.raises(AdapterError, match="names 'resume'. Choose from: cache, parallel"):
        loaded(features={"parallel", "cache", "resume"})
    with pytest.raises(AdapterError, match="features must be names"):
        loaded(features="cache")


@pytest.mark.long
def test_an_engine_that_ignores_its_header_in_one_run_of_twenty_is_flaky(project):
    project.write(
        "adapter.py",
        """
        import random
        from pytest_flowbudget.reference import run_flow as reference
        chance = random.Random(1)
        def run_flow(flow, world):
            if chance.random() < 0.05:
                flow.pop("budget", None)
            return reference(flow, world)
        """,
    )
    ran = project.kit("adapter.py")

    assert (ran.status, ran.verdicts) == (1, {"flow": "fails"})
    assert 1 <= len(ran.named("failed", "advisory")) <= 3
    assert not any(failure["repeats"] for check in ran.checks for failure in check["failures"])


def test_an_async_charge_sees_what_a_plain_enter_has_set(project):
    project.write(
        "adapter.py",
        """
        import contextvars
        from implementations.guard import GuardAdapter
        current, unsupported = contextvars.ContextVar("current"), {"day"}

        class create_guard:
            def __init__(self, limit, world):
                self.guard = GuardAdapter().create_guard(limit, world)
                self.allows, self.spent = self.guard.allows, self.guard.spent
            def __enter__(self):
                self.token = current.set(self.guard)
            def __exit__(self, *_):
                current.reset(self.token)
            async def charge(self, usage):
                return current.get().charge(usage)

        refusal_errors = getattr(GuardAdapter, "refusal_errors", ())
        """,
    )
    ran = project.kit("adapter.py", "flowbudget/test_window.py")

    assert (ran.status, ran.named("failed", "advisory")) == (0, set())
    assert "window.run" in ran.named("passed")


# Each has a fault that a whole adapter would have named by the feature that it now disowns.
DISOWNING = """
import importlib
def without(module, name, *features):
    subject = getattr(importlib.import_module(f"implementations.{module}"), name)
    return type("Adapter", (subject,), {"unsupported": set(features)})

NoDay = without("guard.window_run", "GuardRunLimitCarriesOver", "day")
NoRetries = without("flow.spend_retries", "FailedAttemptIsFree", "retries")
NoPricing = without("guard.preflight_missing_price", "GuardChargesNothingForUnpriced", "pricing")
"""


def test_a_requirement_whose_feature_is_unsupported_is_never_named(project):
    chosen = "window.run or spend.retries or an_unpriced_step_is_refused"
    runs = project.kits(DISOWNING, "NoDay NoRetries NoPricing", "-k", chosen)

    assert {name: ran.named("failed", "advisory") for name, ran in runs.items()} == {
        "NoDay": {"window.run"},
        "NoRetries": {"spend.tokens"},
        "NoPricing": set(),
    }


IDLE = """
import pytest
class Empty:
    def run_flow(self, flow, world): return {"refusals": [], "journal": []}
class ClaimsSuccess:
    unsupported = {"dollars", "tokens", "wallclock", "retries", "pricing", "clock", "restart"}
    def run_flow(self, flow, world):
        return {"refusals": [], "journal": [{"type": "run.completed", "reason": "success"}]}
class Skips:
    def run_flow(self, flow, world): pytest.skip("not today")
class ExpectsToFail:
    def create_budget(self, **options): pytest.xfail("not today")
class EndsTheRun:
    def create_guard(self, limit, world): pytest.exit("enough", returncode=0)
"""


def test_no_other_way_of_doing_nothing_passes_a_check(project):
    names = "Empty ClaimsSuccess Skips ExpectsToFail EndsTheRun"
    runs = project.kits(IDLE, names, "-k", "acceptance or zero_is_a_limit or invariant_03")

    for name, ran in runs.items():
        assert (ran.status, set(ran.verdicts.values())) == (1, {"fails"}), name
        assert ran.named("passed") == set(), name


def test_a_guard_may_refuse_an_unpriced_model_when_its_total_is_read(project):
    project.write(
        "adapter.py",
        """
        unsupported = {"tokens", "wallclock", "day"}
        refusal_errors = (KeyError,)
        class create_guard:
            def __init__(self, limit, world):
                self.prices, self.used = world.prices, []
            def charge(self, usage):
                self.used.append(usage)
            def spent(self):
                rates = [(self.prices[each.model], each) for each in self.used]
                costs = (a * u.tokens_input + b * u.tokens_output for (a, b), u in rates)
                return {"dollars": sum(costs) / 10**6}
        """,
    )
    ran = project.kit("adapter.py", "-k", "an_unpriced_step_is_refused")

    assert (ran.status, {check["outcome"] for check in ran.checks}) == (0, {"passed"})
