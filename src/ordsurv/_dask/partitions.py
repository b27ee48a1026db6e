"""A value for each partition, on Dask's workers; only reductions of them reach the client."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import dask
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed, delayed
from distributed import Client
from distributed.system import MEMORY_LIMIT

from ordsurv._design.columns import RowsError

_FAN_IN = 8


@dataclass(frozen=True)
class _Held:
    """Dask spills by size, which it cannot see inside our objects."""

    value: Any
    size: int

    def __sizeof__(self) -> int:
        return self.size


def _apply(task: Callable[..., Any], value: Any, *shared: Any) -> Any:
    """None stands for no rows. A refusal is passed on as a value, to be counted with the rest."""
    value = value.value if isinstance(value, _Held) else value
    if value is None or isinstance(value, ValueError):
        return value
    try:
        with np.errstate(all="ignore"):  # a wild step is refused by the line search
            return task(value, *shared)
    except ValueError as error:
        return error.with_traceback(None)


def _hold(task: Callable[[Any], Any], value: Any) -> Any:
    result = _apply(task, value)
    return _Held(result, getattr(result, "nbytes", 0))


def _combine(combine: Callable[[list[Any]], Any], *values: Any) -> Any:
    if errors := [value for value in values if isinstance(value, ValueError)]:
        return RowsError.total(errors)
    present = [value for value in values if value is not None]
    return _apply(combine, present or None)


def add[T](values: Sequence[T]) -> T:
    return reduce(operator.add, values)


def join[T](values: Sequence[list[T]]) -> list[T]:
    return [item for items in values for item in items]


def _has_room_for(size: float) -> bool:
    """A cluster's workers spill to disk. The local schedulers cannot, and so must recompute."""
    return isinstance(getattr(get_scheduler(), "__self__", None), Client) or size < MEMORY_LIMIT / 3


class Partitions:
    def __init__(self, values: Sequence[Delayed]) -> None:
        self.values = values

    def map(self, task: Callable[..., Any], *shared: Any) -> Partitions:
        """Lazily. `shared` goes to each worker once, and not with each task."""
        once = [delayed(value, traverse=False) for value in shared]
        apply = delayed(partial(_apply, task), traverse=False)
        return Partitions([apply(value, *once) for value in self.values])

    def keep(self, task: Callable[[Any], Any], size: float) -> Partitions:
        """Map, and hold the results, about `size` bytes in all. Each says its own as `nbytes`."""
        hold = delayed(partial(_hold, task), traverse=False)
        held = [hold(value) for value in self.values]
        return Partitions(dask.persist(*held) if _has_room_for(size) else held)

    def reduced(self, combine: Callable[[list[Any]], Any]) -> Partitions:
        """Lazily, to one value, by a tree whose shape fixes the order of the sums."""
        values, step = self.values, delayed(partial(_combine, combine), traverse=False)
        while True:
            values = [step(*values[k : k + _FAN_IN]) for k in range(0, len(values), _FAN_IN)]
            if len(values) == 1:
                return Partitions(values)

    def fetch(self) -> Any:
        """The one value that `reduced` left."""
        (value,) = dask.compute(*self.values)
        if isinstance(value, ValueError):
            raise value
        return value

    def sum[T](self, task: Callable[..., T], *shared: Any) -> T:
        return self.map(task, *shared).reduced(add).fetch()
