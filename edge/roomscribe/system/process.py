"""What a process that holds images asks of Linux."""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
import signal
import sys
from collections.abc import Iterator

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def forbid_core_dumps() -> None:
    """A dump would put images on the disk. The size limit alone does not bind a crash handler like apport."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _prctl(_PR_SET_DUMPABLE, 0)


def die_with_parent(parent: int) -> None:
    """The kernel kills this process when the thread that started it ends, however and wherever we hang."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it has already
        raise SystemExit


def return_large_blocks(from_bytes: int = 4 << 20) -> None:
    """Left alone, glibc keeps freed blocks of up to 32 MB, and images and networks riddle its heap."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, from_bytes)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * from_bytes)
        libc.malloc_trim(0)


@contextlib.contextmanager
def returning_all_blocks() -> Iterator[None]:
    """For loading networks, which makes many temporary copies. Running them so would take a third longer."""
    return_large_blocks(128 << 10)
    try:
        yield
    finally:
        return_large_blocks()


def _prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, ctypes.c_ulong(value), 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl failed")
