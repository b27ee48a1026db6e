"""One thread for BLAS and OpenMP: on small learners, more only spin when the cores are busy."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def one_thread() -> Any:
    return _controller().limit(limits=1)
