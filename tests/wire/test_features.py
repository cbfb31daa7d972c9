"""Parallel steps, resuming, cached tokens, bad numbers and designs, in a child process."""

import shutil
from pathlib import Path

import pytest

from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.loading import close_all, load
from pytest_flowbudget._running.runner import Runner

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
MODULE = "pytest_flowbudget/_cli/scaffolds/flowbudget.mjs"
RELEASED_MODULE = HERE / "first_release" / "flowbudget.mjs"

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


@pytest.fixture
def judge(tmp_path, monkeypatch, scratch_in_memory):
    """Runs the checks whose ids have some words, on the Node example or guard.mjs, edited."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)  # It triples Node's start-up.
    files = [*ROOT.glob("examples/node/*.mjs"), HERE / "guard.mjs"]

    def judge(child, words, edits=None, module=ROOT / MODULE):
        texts = {
            file.name: file.read_text().replace(f"../../{MODULE}", "./flowbudget.mjs")
            for file in files
        }
        for old, new in (edits or {}).items():
            (name,) = (name for name, text in texts.items() if old in text)
            texts[name] = texts[name].replace(old, new)
        for name, text in (texts | {"flowbudget.mjs": module.read_text()}).items():
            Path(name).write_text(text)
        implementation = load(f"cmd:node {child}.mjs", {}, 60)
        runner = Runner(implementation, Settings(shrink=False), 60)
        checks = checks_for(implementation.kinds)
        try:
            return [runner.run(c) for c in checks if any(word in c.id for word in words.split())]
        finally:
            close_all([implementation])

    return judge


def outcomes(results):
    return {result.outcome for result in results}


def broken(results):
    assert "error" not in outcomes(results), [result.message for result in results]
    # On a busy machine a race may go another way when it is played again.
    failures = (failure for result in results for failure in result.failures if failure.repeats)
    return {id for failure in failures for id in failure.requirements}


GATE_ONLY_WHEN_IDLE = {"(refusal ??= this": "(!running.size) && (refusal ??= this"}
OWN_RATES = {
    'features: ["cache"],': 'features: ["cache"], cachePrices: { "claude-x": [0.2, 4] },'
    'prices: { "claude-x": [2, 10] },'
}
WHOLE_CENTS = {
    "dayWindow:": "dollarStep: 0.01, dayWindow:",
    "(limit.dollars) * 1e8)": "(limit.dollars) * 100) * 1e6",
    "total() / 1e8": "Math.floor(total() / 1e6) / 100",
}
BLOCKING = {"perform: world.performAsync": "perform: world.perform"}
SLOW_TO_START = {
    "perform: world.performAsync": "perform: (id) => "
    "new Promise((go) => setTimeout(go, 2)).then(() => world.performAsync(id))"
}
BY_COMMAND = {
    "const hostOf =": """
        import { execFile } from "node:child_process";
        const run = ([file, ...args]) => new Promise((done) => execFile(file, args, (e, out) => {
          const { input_tokens, output_tokens } = JSON.parse(out).usage;
          done({ ok: !e, tokensInput: input_tokens, tokensOutput: output_tokens });
        }));
        const hostOf =""",
    "perform: world.performAsync": "perform: (id) => run(world.command(id))",
}

LEGAL = {
    "overlapping": ("adapter", "crossing_on_one_branch after_another_has_failed", None),
    "blocking": ("adapter", "after_another_has_failed_is_counted[middle]", BLOCKING),
    "by_command": ("adapter", "crossed_is_counted[dollars]", BY_COMMAND),
    "resumed": ("adapter", "exactly_once[dollars- not_spend[pause]", None),
    "cached": ("adapter", "own_rates[fractions]", None),
    "guard": ("guard", "own_rates senseless_limit_is_rejected[dollars no_refund[dollars", None),
    "own_rates": ("guard", "own_rates", OWN_RATES),
    "utc_day": ("guard", "declared_day", None),
    "whole_cents": ("guard", "unit_of_money", WHOLE_CENTS),
}
FAULTY = {
    "gate_only_when_idle": (
        "adapter",
        "share_one_total[tokens]",
        GATE_ONLY_WHEN_IDLE,
        "parallel.gate",
    ),
    "behind_a_timer": (
        *("adapter", "share_one_total[tokens]"),
        *(GATE_ONLY_WHEN_IDLE | SLOW_TO_START, "parallel.gate"),
    ),
    "abandons_attempts": (
        *("adapter", "after_another_has_failed_is_counted[first]"),
        *({"if (!running.size) break;": "if (!running.size || hasFailed()) break;"},),
        "parallel.counted",
    ),
    "total_starts_again": (
        *("adapter", "exactly_once[dollars-kill]"),
        {
            'let booked = this.entries("step.completed");': "let booked = this.entries();"
            'booked = booked.slice(booked.findLastIndex((e) => e.type === "run.resumed") + 1);'
        },
        "resume.total",
    ),
    "repeats_steps": (
        *("adapter", "not_performed_again[kill]"),
        {
            'entry.status === "success")': 'entry.status === "success" && !entry.old)',
            'this.write("run.resumed");': "this.ofFlow.forEach((e) => (e.old = true));",
            ".length > retries": '.filter((e) => e.status === "failed").length > retries',
        },
        "resume.no_repeat",
    ),
    "reads_at_input_rate": (
        *("adapter", "own_rates[reads]"),
        *({"[300, 1500, 30,": "[300, 1500, 300,"}, "spend.cache"),
    ),
    "standard_rates_for_its_own": (
        *("guard", "own_rates[writes]"),
        *(OWN_RATES | {"cachePrices[usage.model] ??": "[0.3, 3.75] ??"}, "spend.cache"),
    ),
    "takes_nan": (
        *("guard", "senseless_limit_is_rejected[dollars-nan]"),
        *({"!(amount >= 0 && amount < Infinity)": "amount < 0 || amount === Infinity"},),
        "gate.bad_limit",
    ),
    "takes_infinity": (
        *("guard", "senseless_limit_is_rejected[dollars-infinite]"),
        *({" && amount < Infinity": ""}, "gate.bad_limit"),
    ),
    "counts_nan": (
        *("guard", "no_refund[dollars-nan]"),
        *({"check(usage.tokensOutput)": "usage.tokensOutput"}, "spend.bad_count"),
    ),
    "refunds": (
        *("guard", "no_refund[dollars-negative]"),
        *({"check(usage.tokensInput)": "usage.tokensInput"}, "spend.bad_count"),
    ),
    "declares_another_day": (
        *("guard", "one_that_was_declared"),
        *({'dayWindow: "utc"': 'dayWindow: "24h"'}, "window.local_midnight"),
    ),
    "rounds_each_charge": (
        *("guard", "unit_of_money"),
        WHOLE_CENTS | {"= cost(usage, world)": "= Math.round(cost(usage, world) / 1e6) * 1e6"},
        "spend.dollars",
    ),
}


@pytest.mark.parametrize(("child", "words", "edits"), LEGAL.values(), ids=LEGAL)
def test_a_legal_child_draws_no_alarm(judge, child, words, edits):
    assert outcomes(judge(child, words, edits)) == {"passed"}


SLOW = {"declares_another_day", "rounds_each_charge", "repeats_steps"}


@pytest.mark.parametrize(
    ("child", "words", "edits", "requirement"),
    [pytest.param(*row, marks=[pytest.mark.long] * (id in SLOW)) for id, row in FAULTY.items()],
    ids=FAULTY,
)
def test_a_faulty_child_is_caught_and_named(judge, child, words, edits, requirement):
    assert broken(judge(child, words, edits)) == {requirement}


@pytest.mark.long
@pytest.mark.parametrize("edits", [None, WHOLE_CENTS], ids=["exact", "whole_cents"])
def test_the_guard_passes_the_whole_kit(judge, edits):
    assert outcomes(judge("guard", "test_", edits)) == {"passed", "unsupported"}


@pytest.mark.parametrize(
    ("perform", "message"),
    [
        ('world.performAsync("nobody")', "take a step's id (s1, s2), not 'nobody'"),
        (
            "await Promise.all(Array(99).fill('s1').map((id) => world.performAsync(id)))",
            "kept performing s1 without end",
        ),
        ("world.performAsync(flow.steps[0].id); process.exit(3)", "exited with status 3"),
    ],
)
def test_a_misdeed_among_overlapping_calls_ends_that_check_only(judge, perform, message):
    misdeed = f"async (flow, world) => {{ if (flow.steps[0].needs) {{ {perform}; await 0 }}"
    edit = "runFlow: (flow, world) => runFlow(flow, hostOf(world)),"
    edits = {edit: f"runFlow: {misdeed} return runFlow(flow, hostOf(world)) }},"}
    first, second = judge("adapter", "retry_is_refused_once_another not_spend[pause]", edits)

    assert message in first.message + "".join(failure.message for failure in first.failures)
    assert second.outcome == "passed"


@pytest.mark.parametrize(
    "words",
    [
        "test_acceptance invariant_02 test_parallel test_resume own_rates",
        pytest.param("test_", marks=pytest.mark.long),
    ],
    ids=["some", "all"],
)
def test_a_child_on_the_first_releases_module_still_runs(judge, words):
    """That module passes on no `features` and no `resumeFlow`, so nothing new is asked of it."""
    results = judge("adapter", words, BLOCKING, RELEASED_MODULE)

    assert outcomes(results) == {"passed", "unsupported"}
    passed = {id for result in results if result.outcome == "passed" for id in result.requirements}
    assert {"gate.exceeded", "tally.ceiling"} <= passed
    assert passed.isdisjoint({"parallel.gate", "resume.total", "spend.cache"})
