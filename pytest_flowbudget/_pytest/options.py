"""The plugin's options, checked before anything runs."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_flowbudget._harness.context import DEFAULT_EXAMPLES, Settings
from pytest_flowbudget._harness.watchdog import checked_timeout
from pytest_flowbudget._reports.baseline import Baseline
from pytest_flowbudget._reports.writing import SUFFIXES
from pytest_flowbudget._values.errors import InputError

SHARED_FOLDER = "flowbudget_shared_folder"


@dataclass(frozen=True)
class Options:
    settings: Settings
    timeout_s: float | None
    strict: bool
    reports: list[Path]
    baseline: Baseline | None
    update_baseline: bool


def read_options(config: pytest.Config) -> Options:
    """Raises `InputError`."""
    option, folder = config.option, config.invocation_params.dir
    examples, timeout_s = option.flowbudget_examples, checked_timeout(option.flowbudget_timeout)
    if examples is not None and examples < 1:
        raise InputError(
            "--flowbudget-examples must be 1 or more. "
            "To leave the generated checks out, use -m 'not flowbudget_property'."
        )
    reports = [folder / name for name in option.flowbudget_report or ()]
    for report in reports:
        if report.suffix.lower() not in SUFFIXES:
            raise InputError(f"--flowbudget-report {report.name}: end it in {', '.join(SUFFIXES)}")
    shared = getattr(config, "workerinput", {}).get(SHARED_FOLDER)
    settings = Settings(
        examples or DEFAULT_EXAMPLES,
        option.flowbudget_seed or 0,
        # A worker on another machine has no such folder.
        shared_folder=Path(shared) if shared and os.path.isdir(shared) else None,
    )
    update, baseline = option.flowbudget_baseline_update, None
    if option.flowbudget_baseline:
        baseline = Baseline.read(
            folder / option.flowbudget_baseline,
            may_be_new=update,
            usual_examples=settings == Settings(),
        )
    elif update:
        raise InputError("--flowbudget-baseline-update needs --flowbudget-baseline=FILE")
    return Options(
        settings,
        timeout_s,
        option.flowbudget_strict,
        reports,
        baseline,
        update,
    )
