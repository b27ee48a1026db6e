"""Arguments that are numbers or names, not columns."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd


def _is_number(value: Any) -> bool:
    return not isinstance(value, (bool, np.timedelta64)) and isinstance(value, (float, int, Real))


def _limits(least: float, most: float) -> str:
    return f"from {least:,} " + ("up" if most == math.inf else f"to {most:,}")


def number_from(name: str, value: Any, least: float, most: float = math.inf) -> float:
    if not _is_number(value) or not least <= value <= most or abs(value) == math.inf:
        raise ValueError(f"{name} must be a finite number {_limits(least, most)}, not {value!r}")
    return float(value)


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not _is_number(value) or not least <= value <= most or value % 1 != 0:
        raise ValueError(f"{name} must be a whole number {_limits(least, most)}, not {value!r}")
    return int(value)


def number_between(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """The ends are left out."""
    if not _is_number(value) or not low < value < high:
        ends = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be a number {ends}, not {value!r}")
    return float(value)


def read_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**128)


def as_list(names: Any) -> list[Any]:
    """One name or label, or several."""
    return list(names) if pd.api.types.is_list_like(names) else [names]
