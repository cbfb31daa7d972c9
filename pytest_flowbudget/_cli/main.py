"""`flowbudget`. Exit status: 0 clean, 1 findings, 2 unusable input."""

import argparse
import importlib
import io
import os
import sys
from pathlib import Path

from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import printable_lines


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = importlib.import_module(f"{__package__}.{options.command}").main(options)
        sys.stdout.flush()
    except InputError as error:
        print(f"flowbudget: {printable_lines(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="flowbudget",
        description="Tools beside the conformance kit, which is run as: pytest --flowbudget-impl=X",
        epilog="Exit status: 0 clean, 1 findings, 2 unusable input.",
    )
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser("run", help="run one scenario: journal to stdout, findings to stderr")
    run.add_argument("scenario", type=Path)
    run.add_argument(
        "--impl", default="reference", metavar="X", help="as for --flowbudget-impl (reference)"
    )
    run.add_argument("--timeout", type=float, metavar="S", help="seconds of silence allowed (10)")

    audit = commands.add_parser("audit", help="judge journals that were written anywhere")
    audit.add_argument(
        "journals", type=Path, nargs="+", metavar="JOURNAL", help="a file or a folder; - is stdin"
    )
    audit.add_argument(
        "--budget", metavar="B", help="hold every run to this header: '$20/day', or JSON"
    )
    audit.add_argument("--zone", metavar="Z", help="the engine's IANA zone (this machine's)")
    audit.add_argument(
        "--prices",
        type=Path,
        metavar="F",
        help='JSON: {"model": [input, output]}, or [input, output, cache read, cache write]',
    )
    audit.add_argument(
        "--fail-over-limit",
        action="store_true",
        help="exit with 1 if a run or a day ended over its limit",
    )
    audit.add_argument("--json", action="store_true", help="print the result as JSON")

    diff = commands.add_parser("diff", help="sum up how the cost snapshots differ from a git ref's")
    diff.add_argument("ref", metavar="REF", help="a branch, a tag or a commit, such as origin/main")
    diff.add_argument("paths", type=Path, nargs="*", metavar="PATH", help="where to look (here)")
    form = diff.add_mutually_exclusive_group()
    form.add_argument("--markdown", action="store_true", help="for a job summary or a comment")
    form.add_argument("--json", action="store_true", help="print the result as JSON")
    diff.add_argument(
        "--fail-above",
        metavar="X",
        help="exit with 1 if the total rose by more: 10%%, or '$500' a month",
    )

    init = commands.add_parser("init", help="write an adapter to fill in")
    init.add_argument("kind", choices=["agent", "client", "flow", "guard", "tally"])
    init.add_argument("--node", action="store_true", help="for JavaScript or TypeScript")

    explain = commands.add_parser(
        "explain", help="list the requirements, or give one with its checks"
    )
    explain.add_argument("id", nargs="?", metavar="ID")
    return parser
