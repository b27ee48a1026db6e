"""A race is one job on one input: ordsurv and its peers, whose answers must agree."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from r_session import session_with


def peer_module(name: str) -> Any:
    return pytest.importorskip(name, reason=f"{name} is not installed")


@dataclass(frozen=True)
class Peer:
    """`run` takes the data and returns the answer, or None if it computes something else.

    With `setup`, which is not timed, it first takes what that made of the data.
    """

    run: Callable[..., Any]
    target: float | None = 2  # the least ratio of its time to ours
    once: bool = False  # too slow to repeat
    rtol: float | None = 1e-4  # None if its answer is to another question
    setup: Callable[[Any], Any] | None = None

    def prepare(self, data: Any) -> Callable[[], Any]:
        return partial(self.run, *([self.setup(data)] if self.setup else []), data)


@dataclass(frozen=True)
class RPeer:
    package: str
    code: str  # an expression in the frame `d`, and any `new` rows, whose value is the answer
    setup: str = "1"  # not timed
    target: float | None = 2
    once: bool = False
    rtol: float | None = 1e-4

    def prepare(self, data: Any) -> Callable[[], Any]:
        if not (session := session_with(self.package)):
            pytest.skip(f"no R on the PATH has {self.package}")
        frames = {"d": data.rows, "new": data.new} if isinstance(data, Fitted) else {"d": data}
        return session.prepare(frames, self.setup, self.code)


class Fitted(NamedTuple):
    """The data of a race between fitted models. Peers fit theirs to `rows` beforehand."""

    fit: Any
    rows: Any
    new: Any


def estimates(fit: Any) -> np.ndarray:
    return np.concatenate([fit.params.to_numpy(), fit.bse.to_numpy()])


def maximum(fit: Any) -> np.ndarray:
    """Where peers order or sign their parameters in other ways."""
    return np.append(fit.loglik, fit.bse.to_numpy())


class Call:
    """One of our functions of a frame, and what is `then` asked of its result."""

    def __init__(self, function: Callable[..., Any], then: Callable[[Any], Any], **given: Any):
        self.function, self.then, self.given = function, then, given

    def __call__(self, data: Any, threads: int, **changes: Any) -> Any:
        more = {"threads": threads} if "threads" in self.function.__kwdefaults__ else {}
        return self.then(self.function(data, **self.given | more | changes))


@dataclass(frozen=True)
class Race:
    name: str
    data: Callable[[], Any]
    ours: Callable[[Any, int], Any]  # of the data and a number of threads
    peers: dict[str, Peer | RPeer] = field(default_factory=dict)
    large: bool = False  # also timed on two cores
    matrix_bytes: int = 0  # if given, peak memory is measured against it
    read: Callable[[Any], Any] = np.ravel  # the answer, from what `ours` returns; not timed
    interfaces: bool = True  # also timed through the others: see interfaces.py


def with_frames(data: Any, change: Callable[[pd.DataFrame], Any]) -> Any:
    if isinstance(data, Fitted):
        return data._replace(new=with_frames(data.new, change))
    if isinstance(data, tuple):
        return tuple(with_frames(part, change) for part in data)
    return change(data) if isinstance(data, pd.DataFrame) else data
