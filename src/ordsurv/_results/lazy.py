"""Predictions for a Dask frame, which stay lazy."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from ordsurv._design.frames import is_dask


def _predict(predict: Callable[..., Any], arguments: Any, options: Any, frame: Any) -> Any:
    return predict(frame, *arguments, **options)


def by_partition(method: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a result's method of `new` rows take a Dask frame, and give one."""

    @wraps(method)
    def predict(self: Any, new: Any, *arguments: Any, **options: Any) -> Any:
        if not is_dask(new):
            return method(self, new, *arguments, **options)
        task = partial(_predict, getattr(self, method.__name__), arguments, options)
        return new.map_partitions(task, meta=task(new._meta), enforce_metadata=False)

    return predict
