"""Every HTTP route."""

from collections.abc import Iterator

from benchmarks import page
from benchmarks.results import Row
from benchmarks.speed.bench import Bench


def rows(_: Bench) -> Iterator[Row]:
    return page.rows()
