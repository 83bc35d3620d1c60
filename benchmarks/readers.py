"""The readers of users' files, on inputs of the usual size and of ten times that, beside NumPy's own."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import cpu_s, table
from roomscribe.bundle import Bundle
from roomscribe.frames import JOINTS, Skeletons
from roomscribe.sources.simulated import simulated_resident
from roomscribe.sources.skeleton_files import read_skeletons, save_skeletons
from tests.datasets import formats

FPS = 30
# The child reports its own peak: a parent's getrusage would count the memory that it was forked with.
_MEASURED = (
    "import sys, time; {imports}; began = time.process_time(); {work}; "
    "print(time.process_time() - began, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)
DESCRIBE = "from roomscribe.cli import main", "assert not main(['describe', sys.argv[1]])"
IMPORT = (
    "from roomscribe_export.cli import main",
    "assert not main(['import', sys.argv[1], '-o', sys.argv[1] + '.set'])",
)
LABELS = "import pathlib, roomscribe_export.datasets.labels as m", "m.read_labels(pathlib.Path(sys.argv[1]))"


def measured(script: tuple[str, str], path: Path) -> str:
    command = [sys.executable, "-c", _MEASURED.format(imports=script[0], work=script[1]), str(path)]
    used_s, peak_kb = map(float, subprocess.check_output(command).split()[-2:])
    return f"{used_s:.2f} s, {peak_kb / 1e3:.0f} MB"


def resident(minutes: int) -> Skeletons:
    """The simulated one, with a sensor's noise, so that it packs no better than a real recording."""
    blocks, stream = [], simulated_resident(Bundle.read())
    while sum(map(len, blocks)) < 10 * 60 * FPS:
        blocks.append(next(stream))
    positions = np.resize(Skeletons.join(blocks).positions, (minutes * 60 * FPS, len(JOINTS), 3))
    noise = np.random.default_rng(0).normal(0, 0.002, positions.shape)
    return Skeletons(np.arange(len(positions)) / FPS, (positions + noise).astype(np.float32))


def recordings(folder: Path) -> Iterator[list[str]]:
    forms = {
        "`.npz`, stored, float32": (np.savez, "f4", "C"),
        "`.npz`, compressed, float16": (np.savez_compressed, "f2", "C"),
        "`.npz`, stored, float64, Fortran order": (np.savez, "f8", "F"),
        "`.csv`": None,
    }
    takes = resident(10), resident(100)
    for name, form in forms.items():
        path, cells = folder / ("take.npz" if form else "take.csv"), []
        for take in takes:
            if form:
                form[0](path, time_s=take.time_s, joints=JOINTS, positions=take.positions.astype(*form[1:]))
            else:
                save_skeletons(path, take)
            cells.append(measured(DESCRIBE, path))
        ours = cpu_s(lambda path=path: deque(read_skeletons(path), 0), 3)
        theirs = cpu_s(
            lambda p=path, f=form: dict(np.load(p)) if f else np.loadtxt(p, delimiter=",", skiprows=1), 3
        )
        yield [name, *cells, f"{ours:.2f} s", f"{theirs:.2f} s"]


def workstation(folder: Path) -> Iterator[list[str]]:
    def sized(name: str, write: Callable[[int], str], script: tuple[str, str]) -> list[str]:
        cells = []
        for times in (1, 10):
            path = folder / f"{times}" / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(write(times))
            cells.append(measured(script, path if script is IMPORT else path.parent))
        return cells

    def amc(times: int) -> str:
        (folder / f"{times}/13.asf").write_text(formats.asf())
        return formats.amc() * 600 * times

    row = "take.bvh,7,1.25,3.5,drink,cup,a person drinks from a cup,train\n"
    header = "recording,subject,start_s,end_s,motion,object,sentence,split\n"
    yield [
        "`import`, BVH of 7,200 frames",
        *sized("take.bvh", lambda n: formats.bvh(turns=({},) * 7200 * n), IMPORT),
    ]
    yield ["`import`, AMC of 7,200 frames", *sized("13_11.amc", amc, IMPORT)]
    yield ["`labels.csv` of 10,000 rows", *sized("labels.csv", lambda n: header + row * 10_000 * n, LABELS)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        columns = [
            "Recording",
            "`describe`, 10 min",
            "100 min",
            "Reading and checking 100 min",
            "NumPy, reading",
        ]
        table(columns, recordings(Path(scratch)))
        table(["Input", "This size", "Ten times"], workstation(Path(scratch)))
