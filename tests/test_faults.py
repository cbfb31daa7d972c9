"""The proof: every fault is caught and named, and nothing legal draws even an advisory.

FLOWBUDGET_SEEDS=20 also tries the generated checks at twenty other seeds.
"""

import os

import pytest
from subjects import FAULTY, LEGAL, broken, name_of, results

from pytest_flowbudget._running.catalog import all_checks
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, is_must

pytestmark = pytest.mark.usefixtures("scratch_in_memory")
OTHER_SEEDS = range(1, 1 + int(os.environ.get("FLOWBUDGET_SEEDS", 0)))


@pytest.mark.parametrize("subject", FAULTY, ids=name_of)
def test_a_fault_is_blamed_on_its_requirement(subject):
    fixed = results(subject, generated=False)

    assert [check.id for check, result in fixed if result.outcome == "error"] == []
    assert subject.breaks in broken(fixed)
    assert broken(fixed) <= {subject.breaks, *vars(subject).get("also", ())}


@pytest.mark.parametrize("subject", [s for s in FAULTY if not is_must(s.breaks)], ids=name_of)
def test_a_fault_in_a_should_fails_no_must(subject):
    assert not any(map(is_must, vars(subject).get("also", ())))
    for seed in (0, *OTHER_SEEDS):
        assert not any(map(is_must, broken(results(subject, seed=seed, generated=True)))), seed


@pytest.mark.parametrize("subject", LEGAL, ids=name_of)
def test_a_legal_variant_draws_no_advisory(subject):
    found = results(subject)
    for seed in OTHER_SEEDS:
        found += results(subject, seed=seed, generated=True)

    assert [(c.id, r) for c, r in found if r.outcome not in ("passed", "unsupported")] == []
    assert any(result.outcome == "passed" for _, result in found)


def test_each_requirement_has_a_check_and_a_fault():
    assert {id for check in all_checks() for id in check.requirements} == REQUIREMENTS.keys()
    assert {subject.breaks for subject in FAULTY} == REQUIREMENTS.keys()


@pytest.mark.parametrize("seed", [0, 1, *OTHER_SEEDS[1:]])
@pytest.mark.parametrize(
    "name",
    ["DayInUtc", "FailedAttemptIsFree", "EachModelHasItsOwnTokens", "ClearKeepsTheFiredSignal"]
    + ["ListenersChargeIsLost"],
)
def test_the_generated_checks_find_faults_by_themselves(name, seed):
    (subject,) = (each for each in FAULTY if each.__name__ == name)

    assert subject.breaks in broken(results(subject, seed=seed, generated=True))
