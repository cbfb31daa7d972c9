"""Tallies that are legal in unusual ways, and ones that hang or never call a listener."""

import contextvars
import shlex
import shutil
import threading
import types
from pathlib import Path

import pytest
from implementations.tally import Budget

from pytest_flowbudget import reference
from pytest_flowbudget._harness.calls import Caller
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.tally.guide import names_under
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.runner import Runner

pytestmark = pytest.mark.usefixtures("warm")
HERE = Path(__file__).parent


def run(factory, *names, timeout_s=60):
    adapter = types.SimpleNamespace(create_budget=factory)
    runner = Runner(Implementation(adapter, "adapter", KINDS), Settings(), timeout_s)
    checks = [check for name in names for check in checks_for(["tally"]) if name in check.id]
    return [(result.outcome, *result.requirements) for result in map(runner.run, checks)]


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_typescript_tally_with_a_plain_id_and_types_in_its_guide_conforms(project):
    ran = project.kit(
        f"cmd:node {shlex.quote(str(HERE / 'typed_adapter.mjs'))}", "--flowbudget-examples=5"
    )

    assert (ran.status, ran.verdicts) == (0, {"tally": "conforms"})
    assert {"tally.surface", "tally.identity"} <= ran.named("passed")
    assert ran.named("unsupported") == {"tally.no_retention"}


STRICT = """
from pytest_flowbudget.budget import Budget

class ContractError(Exception):
    pass

def create_budget(*, consume, id="absent", **options):
    if not callable(consume) or not isinstance(id, str) or id == {refused!r}:
        raise ContractError("bad options")
    return Budget(consume=consume, **options, **({{}} if id == "absent" else {{"id": id}}))
"""


@pytest.mark.long
def test_to_refuse_bad_options_with_an_error_of_its_own_conforms(project):
    project.write("adapter.py", STRICT.format(refused=None))
    ran = project.kit("adapter.py", "--flowbudget-examples=5")

    assert (ran.status, ran.verdicts) == (0, {"tally": "conforms"})
    assert ran.named("advisory") == {"tally.bad_options"}


@pytest.mark.long
def test_a_refused_id_is_shown_with_its_input_and_a_line_that_runs_it_again(project):
    project.write("adapter.py", STRICT.format(refused=""))
    failure = project.kit("adapter.py", "-k", "tally.identity").failure("tally.identity")

    assert "create_budget(max=1, id='') raised ContractError" in failure["text"]
    assert "1 failed" in project.pytest(*shlex.split(failure["replay"])[1:]).stdout


def test_only_a_kind_column_says_that_a_name_is_a_type():
    guide = """## Surface
| Name | **Kind** |
|---|---|
| `A` | `Interface` |
| `b` | function |
| `C` | type |
| `C` | class |

| Name | Summary |
|---|---|
| `d` | type |
"""

    assert names_under(guide, "Surface") == {"A": True, "b": False, "C": False, "d": False}


def test_an_id_must_survive_start_and_clear():
    class Renamed(Budget):
        id = "first"

        def clear(self):
            super().clear()
            self.id = "second"

    assert run(Renamed, "cannot_be_set[id]") == [("failed", "tally.identity")]


def test_a_listener_check_does_not_pass_if_no_listener_fires():
    class Deaf(Budget):
        signal = types.SimpleNamespace(aborted=True, reason=None, add_listener=lambda _: None)

    found = run(Deaf, "may_charge_several_times", "exhaust_the_next_round")

    assert [outcome for outcome, *_ in found] == ["unsupported"] * 3


class LockedWhileFiring(Budget):
    def consume(self, value):
        with vars(self).setdefault("_lock", threading.Lock()):
            super().consume(value)


class LockedForReadingToo(LockedWhileFiring):
    @property
    def remaining(self):
        with vars(self).setdefault("_lock", threading.Lock()):
            return super().remaining


class KeepsItsLockAfterABadCharge(Budget):
    def consume(self, value):
        vars(self).setdefault("_lock", threading.Lock()).acquire()
        super().consume(value)
        self._lock.release()


class HangsInStart(Budget):
    def start(self):
        threading.Event().wait()


@pytest.mark.parametrize(
    ("factory", "check", "result"),
    [
        (LockedWhileFiring, "may_use_its_budget[consume]", ("advisory", "tally.reentrant")),
        (LockedWhileFiring, "several_times[one_listener]", ("advisory", "tally.reentrant")),
        (LockedForReadingToo, "grows_past_the_ceiling", ("failed", "tally.ceiling")),
        (KeepsItsLockAfterABadCharge, "as_it_was[raising]", ("advisory", "tally.bad_charge")),
        (HangsInStart, "start_keeps_the_total", ("error",)),
    ],
)
def test_a_hang_is_named_only_where_a_control_shows_its_cause(factory, check, result):
    assert run(factory, "has_no_emitter", check, timeout_s=0.3)[-1] == result


def test_plain_and_async_calls_share_their_context_variables():
    variable, call = (
        contextvars.ContextVar("variable"),
        Caller(Implementation(reference, "", KINDS)),
    )

    async def swap(value):
        return variable.get(None), variable.set(value)

    assert call(swap, 1)[0] is None
    call(variable.set, 2)
    seen, token = call(swap, 3)
    assert (seen, call(variable.get), call(variable.reset, token)) == (2, 3, None)
    call.close()
