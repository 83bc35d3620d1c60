"""Progress of long work, on standard error."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")
_LINE_EVERY_S = 10

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a worker leaks when Ctrl-C ends it


def progress(items: Iterable[_Item], doing: str, total: int | None = None) -> Iterable[_Item]:
    """A bar on a terminal; in a log, a line every ten seconds."""
    if sys.stderr.isatty():
        return tqdm(items, doing, total, leave=False, delay=0.5, ncols=80, unit="")
    return _logged(items, doing, len(items) if isinstance(items, Sized) else total)


def note(text: str) -> None:
    tqdm.write(text, sys.stderr)


def _logged(items: Iterable[_Item], doing: str, total: int | None) -> Iterator[_Item]:
    told_s = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - told_s > _LINE_EVERY_S:
            told_s = time.monotonic()
            note(f"{doing}: {done} of {total}")
