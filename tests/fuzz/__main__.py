"""The fuzzer. Every case must be read soundly, or refused with a message that names the file."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path
from random import Random

# Before they load: a forked child has no thread pool.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

from tests.fuzz.hostile import CASES
from tests.fuzz.sandbox import lay_out, outcomes
from tests.fuzz.targets import targets


def fuzz(name, seed, count, keep):
    """Prints a line for the target, and each kind of failure once. Case 0 is the sound one."""
    target, tally, told = targets()[name], Counter(), set()

    def make(number):
        return target.spoilt(Random(f"{seed} {name} {number}")) if number else target.files

    for number, (kind, detail, cpu_s) in enumerate(outcomes(target.read, make, 1 + count // target.cost)):
        kind = "FAILED" if not number and kind != "read" else kind
        tally.update({kind: 1, "cpu_s": cpu_s})
        if kind == "FAILED" and detail[:40] not in told:
            told.add(detail[:40])
            lay_out(make(number), folder := keep / f"{name}-{seed}-{number}")
            print(f"  {folder}: {detail}")
    counts = ", ".join(f"{tally[kind]} {kind.lower()}" for kind in ("read", "refused", "FAILED"))
    print(f"{name}: {counts}, {tally['cpu_s']:.1f} s of CPU", flush=True)
    return not told


def hostile():
    """Prints a line for each made-up case: `ok` or `FAILED`, its name, and what came of it."""
    passed = True
    for name, case in CASES.items():
        target = targets()[case.target]
        ((kind, detail, cpu_s),) = outcomes(target.read, lambda _, c=case, t=target: c.files(t.files), 1)
        ok = kind == "refused" and case.cause in detail if case.cause else kind == "read"
        print(f"{'ok' if ok else 'FAILED'} {name}: {cpu_s:.2f} s, {kind} {detail!r:.200}", flush=True)
        passed &= ok
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="TARGET", help="or hostile, for the made-up cases; default: all"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000, help="cases for a target; slow ones get fewer")
    parser.add_argument("--keep", type=Path, default=Path("build/fuzz"), help="where the files that fail go")
    given = parser.parse_args()
    results = [
        hostile() if name == "hostile" else fuzz(name, given.seed, given.count, given.keep)
        for name in given.names or [*targets(), "hostile"]
    ]
    sys.exit(not all(results))
