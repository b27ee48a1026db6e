"""How long Ctrl-C can wait during a fit: the longest time for which Python takes no signal."""

import signal
from time import perf_counter

import numpy as np
import pytest
from inputs import loans, names

import ordsurv

SPELL = {"time": "time", "event": "event"}
FITS = {
    "cox": lambda data, x: ordsurv.cox(data, **SPELL, covariates=x, cluster="group"),
    "weibull": lambda data, x: ordsurv.parametric(data, **SPELL, covariates=x, cluster="group"),
    "gengamma": lambda data, x: ordsurv.parametric(data, **SPELL, covariates=x, dist="gengamma"),
    "ordinal": lambda data, x: ordsurv.ordinal(data, outcome="cause", covariates=x),
}


@pytest.mark.parametrize(("rows", "columns"), [(5_000_000, 10), (60_000, 1000)])
@pytest.mark.parametrize("name", FITS)
def test_longest_wait(name, rows, columns, capsys):
    data, taken = loans(rows, columns, True).assign(group=np.arange(rows) % 5), [perf_counter()]
    previous = signal.signal(signal.SIGALRM, lambda *_: taken.append(perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        fit = FITS[name](data, names(columns))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    with capsys.disabled():
        print(f"\n{name}, {rows:,} x {columns}: Ctrl-C waits at most {np.diff(taken).max():.2f} s")
    assert fit.converged
