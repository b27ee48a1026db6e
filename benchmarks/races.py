"""A race is one job on one input: ordsurv and its peers, whose answers must agree."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest


@dataclass(frozen=True)
class Peer:
    """`run` takes the data and returns the answer, or None if it computes something else."""

    run: Callable[..., Any]
    target: float | None = None  # the least ratio of its time to ours
    once: bool = False  # too slow to repeat
    rtol: float = 1e-4

    def prepare(self, data: Any) -> Callable[[], Any]:
        return lambda: self.run(data)


@dataclass(frozen=True)
class Race:
    name: str
    data: Callable[[], Any]
    ours: Callable[[Any, int], Any]  # of the data and a number of threads
    peers: dict[str, "Peer | RPeer"] = field(default_factory=dict)
    large: bool = False  # also timed on two cores
    matrix_bytes: int = 0  # if given, peak memory is measured against it
    read: Callable[[Any], Any] = np.ravel  # the answer, from what `ours` returns; not timed


class RSession:
    """One R process for the whole run, so that its start-up is never timed."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            ["R", "--no-echo", "--no-save"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, code: str) -> np.ndarray:
        line = f'cat(format(as.numeric(suppressWarnings({{ {code} }})), digits = 15), "\\n")'
        print(line, "; flush(stdout())", file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            r_session.cache_clear()
            raise RuntimeError(f"R stopped on: {code}")
        return np.array(reply.replace("NA", "nan").split(), float)

    def receive(self, frame: pd.DataFrame) -> None:
        """The frame's numeric columns become `d`, bit for bit."""
        frame = frame.select_dtypes(["number", "bool"])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "frame")
            frame.to_numpy(float).T.tofile(path)
            names = ", ".join(f'"{name}"' for name in frame)
            values = f'matrix(readBin("{path}", "double", {frame.size}), {len(frame)})'
            self.ask(f"m <- {values}; m[is.nan(m)] <- NA; 1")  # to R, NaN would be a level
            self.ask(f"d <- setNames(as.data.frame(m), c({names})); 1")


r_session = cache(RSession)


@dataclass(frozen=True)
class RPeer:
    package: str
    code: str  # an expression in the frame `d`, whose value is the answer
    setup: str = "1"  # not timed
    target: float | None = None
    once: bool = False
    rtol: float = 1e-4

    def prepare(self, data: pd.DataFrame) -> Callable[[], Any]:
        if not shutil.which("R"):
            pytest.skip("R is not installed")
        session = r_session()
        if not session.ask(f"suppressMessages(require({self.package}, quietly = TRUE))")[0]:
            pytest.skip(f"R's {self.package} is not installed")
        session.receive(data)
        session.ask(f"{self.setup}; gc(); 1")
        return lambda: session.ask(self.code)


def peer_module(name: str) -> Any:
    return pytest.importorskip(name, reason=f"{name} is not installed")
