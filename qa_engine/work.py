"""Running long work on threads or a cluster, and telling the user how far it is."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from .errors import PoolqaError

if TYPE_CHECKING:
    from .cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with (stage, steps done, steps in all or None). An exception from it stops the work."""


def available_cores() -> int:
    # A cluster job may use fewer cores than its node has.
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """How many threads to use (None: every core), whom to tell, and any cluster to help."""

    threads: int | None = None
    progress: Progress | None = None
    cluster: "Cluster | None" = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise PoolqaError(f"the number of threads must be 1 or more, not {self.threads}")

    def map(
        self,
        stage: str,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        total: int | None = None,
    ) -> Iterator[Result]:
        """Yield results in order, with few items in flight so that memory stays flat."""
        total = len(items) if isinstance(items, Sized) else total
        threads = self.threads or available_cores()
        inline = threads == 1 or total in (0, 1)
        results = map(function, items) if inline else _map_on_threads(function, items, threads)
        return self._reported(stage, results, total)

    def spread(
        self, stage: str, function: Callable[[Item], Result], items: Iterable[Item], total: int
    ) -> Iterator[Result]:
        """As `map`, but on the cluster if there is one: all must pickle, and change nothing."""
        if self.cluster is None or total == 0:
            return self.map(stage, function, items, total)
        idle = partial(self._report, "Waiting for Dask workers", 0, None)
        return self._reported(stage, self.cluster.map(function, items, idle), total)

    def run(self, stage: str, function: Callable[[Item], None], items: Iterable[Item]) -> None:
        deque(self.map(stage, function, items), maxlen=0)

    def _reported(
        self, stage: str, results: Iterable[Result], total: int | None
    ) -> Iterator[Result]:
        done = 0
        self._report(stage, done, total)
        for done, result in enumerate(results, 1):
            self._report(stage, done, total)
            yield result
        self._report(stage, done, done)

    def _report(self, stage: str, done: int, total: int | None) -> None:
        if self.progress:
            self.progress(stage, done, total)


def _map_on_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    executor = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)
