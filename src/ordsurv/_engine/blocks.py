"""Work in blocks that depend on the data alone, so that any thread count gives the same bits."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Self

Block = tuple[int, int]
Jobs = Sequence[tuple[object, ...]]

MAX_BLOCKS = 256


def cut_blocks(count: int, smallest: int) -> list[Block]:
    """Equal ranges of at least `smallest` items, an even number of them unless there is one."""
    blocks = min(count // max(smallest, 1), MAX_BLOCKS) // 2 * 2
    if not blocks:
        return [(0, count)]
    return list(pairwise(count * k // blocks for k in range(blocks + 1)))


def rows_in_block(width: int, most: int = 16_384) -> int:
    """For X'X. Wide rows come few at a time, so threads share them and Ctrl-C need not wait."""
    return min(max(2 * 10**8 // max(width, 1) ** 2, 256), most)


class Workers:
    """Threads that live for one call, so that nothing is left to break after a fork."""

    def __init__(self, threads: int | None) -> None:
        if threads is not None and (not isinstance(threads, (int, Integral)) or threads < 1):
            raise ValueError(f"threads must be a whole number from 1 up, not {threads!r}")
        self._asked = threads
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    @cached_property
    def threads(self) -> int:
        return self._asked or os.process_cpu_count() or 1

    def map[T](self, task: Callable[..., T], jobs: Jobs) -> list[T]:
        """`task(*job)` for each job, in order."""
        return [task(*jobs[0])] if len(jobs) == 1 else list(self._stream(task, jobs))

    def sum[T](self, task: Callable[..., T], jobs: Jobs) -> T:
        """The tasks' results, added in order into the first as they come."""
        if len(jobs) == 1:
            return task(*jobs[0])
        results = self._stream(task, jobs)
        total = next(results)
        for part in results:
            total += part  # type: ignore[operator]
        return total

    def _stream[T](self, task: Callable[..., T], jobs: Jobs) -> Iterator[T]:
        """Threads draw the jobs themselves: a future for each would cost as much as the job."""
        # Only the queue holds the task, so a helper that starts late keeps no matrix alive.
        waiting = deque((number, task, job) for number, job in enumerate(jobs))
        done: dict[int, T] = {}

        def run_one() -> bool:
            try:
                number, work, job = waiting.popleft()
            except IndexError:
                return False
            done[number] = work(*job)
            return True

        def drain() -> None:
            while run_one():
                pass

        helpers = []
        try:
            for _ in range(min(self.threads, len(jobs)) - 1):
                self._pool = self._pool or ThreadPoolExecutor(self.threads - 1, "ordsurv")
                helpers.append(self._pool.submit(drain))
            for number in range(len(jobs)):
                while number not in done and run_one():
                    pass
                while number not in done:
                    if not (helper := helpers.pop()).cancel():
                        helper.result()
                yield done.pop(number)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the helpers stop too
