"""Work in blocks that depend on the data alone, so that any thread count gives the same bits."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from numbers import Integral
from typing import Self, TypeVar

T = TypeVar("T")
Block = tuple[int, int]

MAX_BLOCKS = 64


def cut_blocks(count: int, smallest: int) -> list[Block]:
    """Equal ranges of at least `smallest` items, an even number of them unless there is one."""
    blocks = min(count // max(smallest, 1), MAX_BLOCKS) // 2 * 2
    if not blocks:
        return [(0, count)]
    return list(pairwise(count * k // blocks for k in range(blocks + 1)))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Threads that live for one call, so that nothing is left to break after a fork."""

    def __init__(self, threads: int | None) -> None:
        if threads is not None and (not isinstance(threads, Integral) or threads < 1):
            raise ValueError(f"threads must be a whole number from 1 up, not {threads!r}")
        self._threads = threads
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map(self, task: Callable[..., T], jobs: Sequence[tuple[object, ...]]) -> list[T]:
        """`task(*job)` for each job, in order."""
        threads = 1 if len(jobs) == 1 else self._threads or _usable_cores()
        if threads == 1:
            return [task(*job) for job in jobs]
        if self._pool is None:
            self._pool = ThreadPoolExecutor(threads - 1, "ordsurv")

        # Threads draw jobs themselves: a future for each job would cost as much as the job.
        waiting = list(enumerate(jobs))[::-1]
        results: dict[int, T] = {}

        def drain() -> None:
            try:
                while True:
                    try:
                        number, job = waiting.pop()
                    except IndexError:
                        return
                    results[number] = task(*job)
            finally:
                waiting.clear()  # after an error or Ctrl-C, the others stop too

        helpers = [self._pool.submit(drain) for _ in range(min(threads, len(jobs)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[number] for number in range(len(jobs))]

    def sum(self, task: Callable[..., T], jobs: Sequence[tuple[object, ...]]) -> T:
        """The tasks' results, added in order into the first."""
        total, *rest = self.map(task, jobs)
        for part in rest:
            total += part  # type: ignore[operator]
        return total
