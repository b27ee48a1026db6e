"""Arguments that are numbers, not columns."""

import math
from numbers import Integral, Real
from typing import Any


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def number_between(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """The ends are left out."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        ends = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be a number {ends}, not {value!r}")
    return float(value)


def read_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**128)
