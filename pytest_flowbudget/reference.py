"""The adapter for the reference engine and tally, written as any user's would be."""

from pathlib import Path
from typing import Any

from pytest_flowbudget import budget, engine
from pytest_flowbudget.protocols import World

create_budget = budget.create_budget
create_token_budget = budget.create_token_budget
guide = Path(budget.__file__).with_suffix(".md")
exports = budget.__all__
read_usage = engine.read_usage
total_spend = engine.total_spend
features = {"parallel", "pause", "cache"}


def run_flow(flow: dict[str, Any], world: World) -> dict[str, Any]:
    with _engine(world) as flows:
        return _told(flows.run(flow))


def resume_flow(flow: dict[str, Any], world: World) -> dict[str, Any]:
    with _engine(world) as flows:
        return _told(flows.resume(flow))


def _engine(world: World) -> engine.Engine:
    return engine.Engine(
        lambda step: world.perform(step["id"]),
        world.state_dir / "journal.sqlite3",
        default_model=world.default_model,
        zone=world.zone,
        now_ms=world.now_ms,
        probe=world.probe,
        fsync="never",  # The kit throws the folder away.
    )


def _told(result: engine.RunResult) -> dict[str, Any]:
    return {"refusals": result.refusals, "journal": result.journal}
