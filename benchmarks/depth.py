"""Measures at what depth the generated checks stop finding more.

    python benchmarks/depth.py [--every N] [--seed SEED]

For each generated check, it prints how many faults the first 1, 2, 5... examples find.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from conftest import SCRATCH  # noqa: E402
from subjects import FAULTY, each_result  # noqa: E402

from pytest_flowbudget._harness.context import CheckContext  # noqa: E402
from pytest_flowbudget._harness.examples import draw_examples  # noqa: E402

DEPTHS = (1, 2, 3, 5, 10, 15, 20, 30, 40, 60)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tempfile.tempdir, played = SCRATCH, []

    def until_one_fails(context, strategy, profile, _):
        for example in draw_examples(strategy, profile, DEPTHS[-1], options.seed):
            if context.failures:
                return
            played.append(example)
            yield example

    CheckContext._draw = until_one_fails
    depths = defaultdict(dict)
    for subject in FAULTY[:: options.every]:
        for check, result in each_result(subject, generated=True):
            if result.failures:
                depths[check.name()][subject] = len(played)
            played.clear()
    print(f"{'examples':64}", *(f"{depth:4}" for depth in DEPTHS))
    for name, found in depths.items():
        counts = (sum(needed <= depth for needed in found.values()) for depth in DEPTHS)
        print(f"{name:64}", *(f"{count:4}" for count in counts))


if __name__ == "__main__":
    main()
