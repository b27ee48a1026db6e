"""R processes that last the whole run, so that their start-up is never timed."""

import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd


class RSession:
    def __init__(self, program: str) -> None:
        self._process = subprocess.Popen(
            [program, "--no-echo", "--no-save"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, code: str) -> np.ndarray:
        """The first numbers of the value: to print them all would add to R's time."""
        value = f"head(as.numeric(suppressWarnings({{ {code} }})), 40)"
        line = f'cat(sprintf("%.15g", {value}), "\\n"); flush(stdout())'
        print(line, file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            _session.cache_clear()
            raise RuntimeError(f"R stopped on: {code}")
        return np.array(reply.replace("NA", "nan").split(), float)

    def _receive(self, name: str, frame: pd.DataFrame) -> None:
        """The frame's numeric columns, bit for bit."""
        frame = frame.select_dtypes(["number", "bool"])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "frame")
            frame.to_numpy(float).T.tofile(path)
            names = ", ".join(f'"{column}"' for column in frame)
            values = f'matrix(readBin("{path}", "double", {frame.size}), {len(frame)})'
            self.ask(f"m <- {values}; m[is.nan(m)] <- NA; 1")  # to R, NaN would be a level
            self.ask(f"{name} <- setNames(as.data.frame(m), c({names})); rm(m); 1")

    def prepare(
        self, frames: dict[str, pd.DataFrame], setup: str, code: str
    ) -> Callable[[], np.ndarray]:
        """A function that runs `code` in an environment of its own, on this process's cores."""
        os.sched_setaffinity(self._process.pid, os.sched_getaffinity(0))
        scope = f"peer{uuid4().hex}"
        self.ask(f"{scope} <- new.env(); 1")
        for name, frame in frames.items():
            self._receive(f"{scope}${name}", frame)
        self.ask(f"local({{ {setup} }}, {scope}); gc(); 1")
        run = partial(self.ask, f"local({{ {code} }}, {scope})")
        weakref.finalize(run, self.ask, f"rm({scope}); 1").atexit = False
        return run


_session = cache(RSession)


def session_with(package: str) -> RSession | None:
    """The first R on the PATH that has the package, which it loads."""
    for program in filter(None, (shutil.which("R", path=folder) for folder in os.get_exec_path())):
        session = _session(program)
        if session.ask(f"suppressMessages(require({package}, quietly = TRUE))")[0]:
            return session
    return None
