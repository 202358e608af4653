"""Running work on a Dask cluster. poolqa joins one and never starts one."""

import ctypes
import math
import os
import pickle
import platform
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import Any, TypeAlias

from .cache import method_version
from .errors import PoolqaError

Scheduler: TypeAlias = Any
"""The address of a Dask scheduler, or a `distributed.Client`."""

_CONNECTING_SECONDS = 10
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_TASK_SECONDS = 1.0  # a task costs Dask a few milliseconds
_BYTES_UNDER_WAY = 2 << 30  # the scheduler holds each task's input until it is done


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], idle: Callable[[], None]
    ) -> Iterator[Any]:
        """Results in order. The function goes to each worker once, and may carry large arrays.

        `idle` is called each second while the cluster has no workers.
        """
        from distributed import KilledWorker

        try:
            yield from self._map(function, iter(items), idle)
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            raise PoolqaError(f"the Dask cluster failed: {error!r}") from error

    def _map(
        self, function: Callable[[Any], Any], items: Iterator[Any], idle: Callable[[], None]
    ) -> Iterator[Any]:
        from distributed import TimeoutError as DaskTimeoutError

        # A task, not scattered data: Dask can make it again if its only holder dies.
        shared = self._submit(pickle.loads, pickle.dumps(function))
        pending: deque[tuple[Any, int]] = deque()
        size, threads, counted = 1, 0, -math.inf
        try:
            while True:
                if time.monotonic() > counted + 1:  # workers come and go
                    threads, counted = sum(self.client.nthreads().values()), time.monotonic()
                    if not threads:
                        idle()
                while (
                    len(pending) < 3 * max(threads, 1)
                    and sum(sent for _, sent in pending) < _BYTES_UNDER_WAY
                    and (bundle := list(islice(items, size)))
                ):
                    packed = pickle.dumps(bundle)
                    task = self._submit(_work_on, shared, packed, method_version())
                    pending.append((task, len(packed)))
                if not pending:
                    return
                with suppress(DaskTimeoutError):
                    pending[0][0].exception(timeout=1)
                if not pending[0][0].done():
                    continue
                results, seconds = pending.popleft()[0].result()
                size = max(1, min(4 * size, int(len(results) * _TASK_SECONDS / seconds)))
                yield from results
        finally:
            for task, _ in pending:
                task.release()
            shared.release()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, pure=False)


def _work_on(
    function: Callable[[Any], Any], packed: bytes, version: bytes
) -> tuple[list[Any], float]:
    if version != method_version():
        raise PoolqaError("a Dask worker has another version of poolqa; install the same on all")
    _reuse_memory()
    start = time.perf_counter()
    return [function(item) for item in pickle.loads(packed)], time.perf_counter() - start + 1e-6


@cache
def _reuse_memory() -> None:
    """Dask has glibc hand every freed array back to the system, which slows our work by a fifth.
    This sets the thresholds that glibc would otherwise reach by itself."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        for option, size in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 64 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Cluster | None]:
    """A client that is given stays open."""
    if not scheduler or not isinstance(scheduler, str):
        yield Cluster(scheduler) if scheduler else None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise PoolqaError("a scheduler needs Dask; install poolqa's [cluster] extra") from error
    try:
        client = Client(scheduler.strip(), timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PoolqaError(f"no Dask scheduler at {scheduler}: {error}") from error
    try:
        yield Cluster(client)
    finally:
        client.close()
