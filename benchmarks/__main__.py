"""Runs parts by name, and ends with one Markdown table of all that was timed."""

from __future__ import annotations

import argparse
import importlib
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator

from benchmarks.common import ROOT, aeon_python, table
from benchmarks.results import HEADER, Row
from benchmarks.speed.bench import Bench

# Modules of `speed/`, whose rows make the table.
DEFAULT = (
    "stream",
    "describe",
    "latency",
    "start",
    "backlog",
    "flash",
    "page",
    "camera",
    "commands",
    "workstation",
)
TIMED = (*DEFAULT, "week")
# Modules beside this one, which print tables of their own. Some have parts too: `recognition:clips`.
STUDIES = (
    "recognition", "language", "space", "falls", "objects", "vision_pose", "vision_depth", "vision_sentences",
    "vision_footprint", "live_camera", "updates", "fleet", "readers",
)  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = ("all", *TIMED, *STUDIES)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"of {', '.join(known)}; default: {DEFAULT[0]} to {DEFAULT[-1]}",
    )
    parts = parser.parse_args().parts or DEFAULT
    if unknown := [part for part in parts if part.partition(":")[0] not in STUDIES and part not in known]:
        parser.error(f"there is no part {unknown[0]}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that daemons and brokers end too
    lines, failed = [], []
    with Bench() as bench:
        for part in known[1:] if "all" in parts else parts:
            began_s = time.monotonic()
            try:
                for row in _run(part, bench):
                    lines.append(row.cells())
                    print(*filter(None, lines[-1]), sep=" | ", file=sys.stderr)
            except (Exception, SystemExit):  # the other parts are still worth their time
                traceback.print_exc()
                failed.append(part)
            print(f"[{part}: {time.monotonic() - began_s:.0f} s]", file=sys.stderr)
    lines += [[f"The part `{part}` failed", "", "", "", "", "**no**"] for part in failed]
    if lines:
        table(HEADER, lines)
    return bool(failed)


def _run(part: str, bench: Bench) -> Iterator[Row]:
    if part in TIMED:
        yield from importlib.import_module(f"benchmarks.speed.{part}").rows(bench)
        return
    name, *arguments = part.split(":")
    python = aeon_python() if name == "recognition" else sys.executable
    subprocess.run([python, "-m", f"benchmarks.{name}", *arguments], cwd=ROOT, check=True)


if __name__ == "__main__":
    sys.exit(main())
