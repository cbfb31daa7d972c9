"""Installed as a user would install it, and run from an empty folder elsewhere."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(project):
    """The files as they are now, committed to a repository of their own."""
    copy = project.path / "checkout"
    for name in ("pytest_flowbudget", "conformance", "schemas"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    identity = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        succeed(project, "git", *command, cwd=copy)
    return copy


def succeed(project, *argv, **options):
    ran = project.run(*argv, **options)
    assert ran.status == 0, ran.output
    return ran


def install_and_check(project, *requirements, python=sys.executable):
    uv, venv, empty = [sys.executable, "-m", "uv"], project.path / "venv", project.path / "empty"
    scripts = venv / ("Scripts" if os.name == "nt" else "bin")
    empty.mkdir()
    del project.env["PYTHONPATH"]
    succeed(project, *uv, "venv", "--python", python, venv)
    succeed(project, *uv, "pip", "install", "--python", venv, *requirements)

    ran = succeed(
        project,
        scripts / "pytest",
        "--flowbudget-impl=reference",
        "--flowbudget-report=r.html",
        "--flowbudget-examples=10",
        cwd=empty,
    )
    assert "reference: flow conforms\nreference: tally conforms" in ran.stdout
    assert "not tested" not in ran.stdout
    succeed(project, scripts / "flowbudget", "init", "tally", "--node", cwd=empty)
    succeed(
        project, scripts / "flowbudget", "run", ROOT / "testdata" / "smoke.scenario.json", cwd=empty
    )
    return scripts


def test_every_file_that_is_not_python_is_named_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    roots = {package: ROOT / folder for package, folder in settings["package-dir"].items()}
    shipped = {path for root in roots.values() for path in root.rglob("*.py")}
    for package, patterns in settings["package-data"].items():
        folder = roots.get(package) or ROOT.joinpath(*package.split("."))
        shipped.update(path for pattern in patterns for path in folder.glob(pattern))
    files = (path for root in roots.values() for path in root.rglob("[!.]*") if path.is_file())

    assert {path for path in files if "__pycache__" not in path.parts} - shipped == set()


@pytest.mark.long
def test_from_a_wheel_built_from_the_sdist_on_the_lowest_dependencies(project, checkout):
    succeed(project, sys.executable, "-m", "uv", "build", "--python", sys.executable, cwd=checkout)
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [requirement.replace(">=", "==") for requirement in declared]
    scripts = install_and_check(project, *(checkout / "dist").glob("*.whl"), *lowest)

    snapshots = shutil.copytree(ROOT / "testdata" / "v1" / "snapshot", project.path / "snapshot")
    assert "1 snapshot passed" in succeed(project, scripts / "pytest", cwd=snapshots).stdout


def test_a_clone_can_be_imported_in_place_of_what_is_installed(project, checkout):
    """As it is wherever the clone is the working folder. `-S` leaves out what is installed."""
    succeed(project, sys.executable, "-Sc", "import pytest_flowbudget.conformance", cwd=checkout)


@pytest.mark.long
def test_from_a_git_url(project, checkout):
    install_and_check(project, f"git+{checkout.as_uri()}")
