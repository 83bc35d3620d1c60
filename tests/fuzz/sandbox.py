"""Runs cases in a child process, under a cap on memory and on each case's CPU time."""

import json
import logging
import os
import resource
import signal
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

from roomscribe.errors import InputError

CPU_S = 3.0  # for a case; most take a hundredth of it
MEMORY_BYTES = 512 << 20  # of address space, beyond what the child starts with
WALL_S = 120  # for a case that waits, and so uses no CPU


class Outcome(NamedTuple):
    kind: str  # "read", "refused" or "FAILED"
    detail: str = ""
    cpu_s: float = 0.0


def outcomes(read, make, count):
    """For each number below `count`, what `read(folder)` makes of the files that `make(number)` gives.

    A child that dies has failed its case, and a new one takes the next.
    """
    done = 0
    while done < count:
        with tempfile.TemporaryDirectory() as scratch:
            inlet, outlet = os.pipe()
            if not (child := os.fork()):
                _serve(read, map(make, range(done, count)), Path(scratch), outlet)
            os.close(outlet)
            with open(inlet) as lines:  # noqa: PTH123 (a descriptor)
                for line in lines:
                    done += 1
                    yield Outcome(*json.loads(line))
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if done < count:
            done += 1
            causes = {-signal.SIGPROF: f"took over {CPU_S} s of CPU", -signal.SIGALRM: "hangs"}
            yield Outcome("FAILED", causes.get(status, f"the process ended with status {status}"))


def lay_out(files, folder):
    """A file is bytes, or a function that makes it at a path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content(folder / name) if callable(content) else (folder / name).write_bytes(content)


def _serve(read, cases, scratch, outlet):
    try:
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libjpeg and libpng grumble there
        logging.getLogger().addHandler(tracebacks := _Tracebacks())
        for files in cases:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                lay_out(files, Path(folder))
                outcome = _attempt(read, Path(folder))
                os.chdir(scratch)
            if tracebacks.seen:
                outcome, tracebacks.seen = Outcome("FAILED", f"it logged {tracebacks.seen}"), ""
            os.write(outlet, json.dumps(outcome).encode() + b"\n")
    finally:
        os._exit(0)


def _attempt(read, folder):
    """Both timers end the process by their signal's default action, which no C loop can put off."""
    began_s = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, CPU_S)
    signal.alarm(WALL_S)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)  # a user would see NumPy's
            read(folder)
        kind, detail = "read", ""
    except InputError as error:
        kind, detail = "refused", str(error).replace(str(folder), "")[:500]
        if str(folder) not in str(error):
            kind, detail = "FAILED", f"the message names no file: {detail}"
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "roomscribe" in frame.filename or frame is frames[1]][-1]
        kind, detail = "FAILED", f"{Path(last.filename).name}:{last.lineno}: {error!r:.200}"
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.alarm(0)
    return Outcome(kind, detail, time.process_time() - began_s)


class _Tracebacks(logging.Handler):
    """A server survives an exception in a request, and only logs it."""

    seen = ""

    def emit(self, record):
        # The exception is uvicorn's own, when it has refused a body and our answer comes after that.
        if record.exc_info and record.exc_info[0].__name__ != "LocalProtocolError":
            self.seen = repr(record.exc_info[1])[:200]
