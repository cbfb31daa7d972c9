"""The proof: every fault is caught and named, and nothing legal draws even an advisory.

Every run tries each fault on the checks of its own requirement, and every third legal subject on
the quick checks. The long run tries everything on everything, with one new seed.
"""

import os
import random

import pytest
from subjects import FAULTY, LEGAL, broken, each_result, engine_runs_by_check, name_of, results

from pytest_flowbudget._harness.checks import QUICK
from pytest_flowbudget._running.catalog import all_checks
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must

pytestmark = pytest.mark.usefixtures("scratch_in_memory")
NEW_SEED = int(os.environ.get("FLOWBUDGET_SEED") or random.SystemRandom().randrange(1, 10**6))
IN_A_SHOULD = [subject for subject in FAULTY if not is_must(subject.breaks)]
GENERATED_ALONE = [
    *("DayInUtc", "FailedAttemptIsFree", "EachModelHasItsOwnTokens"),
    *("ClearKeepsTheFiredSignal", "ListenersChargeIsLost"),
]


@pytest.fixture
def seed():
    print(f"To repeat this, set FLOWBUDGET_SEED={NEW_SEED}")
    return NEW_SEED


def fair_names(subject):
    return {subject.breaks, *vars(subject).get("also", ())}


def assert_no_alarm(found):
    assert [(c.id, r) for c, r in found if r.outcome not in ("passed", "unsupported")] == []


@pytest.mark.parametrize("subject", FAULTY, ids=name_of)
def test_a_fault_is_named(subject):
    def nearest_first(check):
        own = subject.breaks.partition(".")[0]
        return subject.breaks not in check.requirements, not check.requirements[0].startswith(own)

    named = set()
    for _, result in each_result(subject, generated=False, order=nearest_first):
        named.update(result.requirements if result.failures else ())
        if subject.breaks in named:
            break

    assert {subject.breaks} <= named <= fair_names(subject)


@pytest.mark.long
@pytest.mark.parametrize("subject", FAULTY, ids=name_of)
def test_a_fault_is_judged_by_every_fixed_check(subject):
    """Checks of other requirements may name what a fault in a `must` breaks in passing."""
    fixed = results(subject, generated=False)
    own = [(check, result) for check, result in fixed if subject.breaks in check.requirements]

    assert [check.id for check, result in fixed if result.outcome == "error"] == []
    assert subject.breaks in broken(fixed)
    assert broken(own if is_must(subject.breaks) else fixed) <= fair_names(subject)


@pytest.mark.parametrize(
    "subject",
    [pytest.param(each, marks=pytest.mark.long if n % 3 else ()) for n, each in enumerate(LEGAL)],
    ids=name_of,
)
def test_a_legal_subject_passes_the_quick_checks(subject):
    found = results(subject, quick=True)

    assert_no_alarm(found)
    assert any(result.outcome == "passed" for _, result in found)


@pytest.mark.long
@pytest.mark.parametrize("subject", LEGAL, ids=name_of)
def test_a_legal_subject_passes_every_check(subject, seed):
    assert_no_alarm(results(subject, seed=seed))


@pytest.mark.long
@pytest.mark.parametrize("subject", IN_A_SHOULD, ids=name_of)
def test_a_fault_in_a_should_fails_no_must(subject, seed):
    named = broken(results(subject, seed=seed, generated=True))

    assert list(filter(is_must, named | fair_names(subject))) == []


def test_each_requirement_has_a_check_and_a_fault():
    """The faults at a provider have tests of their own."""
    assert {id for check in all_checks() for id in check.requirements} == REQUIREMENTS.keys()
    assert {subject.breaks for subject in FAULTY} == {
        id for id in REQUIREMENTS if not id.startswith("call.")
    }


@pytest.mark.parametrize("name", GENERATED_ALONE)
def test_the_generated_checks_find_faults_by_themselves(name):
    (subject,) = (each for each in FAULTY if each.__name__ == name)

    assert subject.breaks in broken(results(subject, generated=True, examples=300))


def test_the_quick_checks_cover_every_must_in_120_runs():
    quick = [check for check in all_checks() if check.is_quick]
    covered = {(id, kind) for check in quick for id in check.requirements for kind in check.kinds}
    musts = {(id, kind) for id in filter(is_must, REQUIREMENTS) for kind in REQUIREMENTS[id].binds}

    assert {check.id for check in quick} == QUICK
    assert musts - covered == set()
    assert 0 < engine_runs_by_check(quick=True).total() <= 120
