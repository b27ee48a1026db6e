"""Runs every race. Only the answers are asserted; conftest.py reports the times."""

import os
import tracemalloc
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest

RACES = {
    race.name: race
    for path in sorted(set(Path(__file__).parent.glob("*_races.py")) - {Path(__file__)})
    for race in import_module(path.stem).RACES
}
ENTRIES = [
    (race.name, entrant)
    for race in RACES.values()
    for entrant in ["ordsurv", *["two cores"] * race.large, *race.peers]
]
CORES = sorted(os.sched_getaffinity(0))


@lru_cache(maxsize=1)
def data_and_answer(name):
    data = RACES[name].data()
    return data, RACES[name].read(RACES[name].ours(data, 1))


def peak_bytes(run):
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def rounds_for(run):
    start = perf_counter()
    run()
    return int(np.clip(1.5 / (perf_counter() - start), 3, 500))


@pytest.mark.parametrize(("name", "entrant"), ENTRIES)
def test_race(benchmark, record, name, entrant):
    race, peer = RACES[name], RACES[name].peers.get(entrant)
    threads = 2 if entrant == "two cores" else 1
    if threads > len(CORES):
        pytest.skip("a second core is not available")
    os.sched_setaffinity(0, CORES[:threads])
    data, expected = data_and_answer(name)
    run = peer.prepare(data) if peer else lambda: race.ours(data, threads)

    benchmark.group = name
    answer = benchmark.pedantic(run, rounds=1 if peer and peer.once else rounds_for(run))
    record(race, entrant, benchmark.stats.stats.median)
    if threads == 2 and race.matrix_bytes:
        record(race, "memory", peak_bytes(run) / race.matrix_bytes)
    if answer is not None:  # a peer may give only the first numbers, such as no errors
        answer, rtol = (np.ravel(answer), peer.rtol) if peer else (race.read(answer), 0)
        expected = expected[: len(answer)]
        np.testing.assert_allclose(answer, expected, rtol, rtol * np.median(np.abs(expected)))
