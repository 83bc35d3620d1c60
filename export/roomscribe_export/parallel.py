"""Running long work on all cores, or on a Dask cluster."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

from joblib import Parallel, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from roomscribe.errors import InputError
from roomscribe_export.progress import progress

_CONNECT_TIMEOUT_S = 10

# A joblib back end serves one call at a time, so each of two that overlap needs its own.
_new_backend: ContextVar[Callable[[], AbstractContextManager[Any]]] = ContextVar("new", default=nullcontext)


@contextmanager
def workers(jobs: int = -1, scheduler: str | None = None) -> Iterator[None]:
    """Chooses where `in_parallel` runs. Every job gets one thread, so results do not depend on the choice."""
    with ExitStack() as stack:
        if scheduler is None:
            backend = partial(parallel_config, "loky", n_jobs=jobs, inner_max_num_threads=1)
        else:
            stack.enter_context(_client(scheduler))
            backend = partial(parallel_config, "dask", n_jobs=-1)
        stack.callback(_new_backend.reset, _new_backend.set(backend))
        stack.enter_context(threadpool_limits(1))
        try:
            yield
        except TerminatedWorkerError as error:
            raise InputError("a worker was killed, perhaps for lack of memory; try fewer --jobs") from error


def in_parallel(jobs: Sequence[Any], doing: str) -> list[Any]:
    """The results of joblib's `delayed` jobs, in order."""
    with meanwhile(*jobs) as results:
        return list(progress(results, doing, len(jobs)))


@contextmanager
def meanwhile(*jobs: Any) -> Iterator[Iterator[Any]]:
    """Starts `delayed` jobs, and gives their results to be waited for. Leaving early ends the jobs."""
    with _new_backend.get()():
        results = Parallel(return_as="generator")(jobs)
    try:
        yield results
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that work was cancelled
            results.close()


def _client(scheduler: str) -> AbstractContextManager[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask; run: pip install ".[export,dask]"') from error
    try:
        return Client(scheduler, timeout=_CONNECT_TIMEOUT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there: {error}") from error
