"""How the kit does on one batch of implementations, as it did before that batch was committed.

python benchmarks/first_sight.py fourth_batch
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments])


def unpack_kit_before(batch, folder):
    added = git("log", "--diff-filter=A", "--format=%H", "--", f"tests/implementations/{batch}")
    commit = f"{added.split()[-1].decode()}^" if added else "HEAD"
    (folder / "kit.tar").write_bytes(git("archive", commit))
    shutil.unpack_archive(folder / "kit.tar", folder)
    for inside in ("conformance", "schemas"):  # As they are installed.
        os.rename(folder / inside, folder / "pytest_flowbudget" / inside)


def count(batch):
    from subjects import FAULTY, LEGAL, broken, results

    def verdicts(subjects):
        return {each: broken(results(each)) for each in subjects if batch in each.__module__}

    faulty, legal = verdicts(FAULTY), verdicts(LEGAL)
    named = [subject for subject, names in faulty.items() if subject.breaks in names]
    print(f"{len(faulty)} faults: {sum(map(bool, faulty.values()))} caught, {len(named)} named")
    print(f"{len(legal)} legal: {sum(map(bool, legal.values()))} false alarms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        unpack_kit_before(sys.argv[1], Path(scratch))
        sys.path[:0] = [scratch, str(ROOT / "tests")]
        count(sys.argv[1])
