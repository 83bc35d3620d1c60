"""The measurements behind the figures in the docs: `python -m benchmarks [PART...]`. See docs/speed.md."""

import os

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(_name, "1")
