"""What the benchmarks share."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("ROOMSCRIBE_DATA", ROOT.parent / "shared" / "data"))
WORK = ROOT / "build" / "benchmarks"  # bundles and other things that are slow to make


def aeon_python() -> Path:
    """aeon needs an older NumPy than we pin, so it has an environment of its own."""
    python = Path(os.environ.get("AEON_PYTHON", ROOT / "build" / "aeon" / "bin" / "python"))
    if not python.exists():
        raise SystemExit(f"{python} is not there; `make benchmark` builds it, or set AEON_PYTHON")
    return python


def cpu_s(work: Callable[[], object], repeats: int = 5) -> float:
    """The median CPU time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
