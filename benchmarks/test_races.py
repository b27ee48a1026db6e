"""Runs every race. Only the answers are asserted; conftest.py reports the times."""

import os
import tracemalloc
from importlib import import_module
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pytest
from interfaces import other_interfaces

RACES = {
    race.name: race
    for path in sorted(set(Path(__file__).parent.glob("*_races.py")) - {Path(__file__)})
    for race in import_module(path.stem).RACES
}
CORES = sorted(os.sched_getaffinity(0))
TURN = 0.015  # seconds, at least: the host's pace can change within a tenth of one
RUNS, SECONDS = 3, 0.36  # that each entrant gets in all, at least


def peak_bytes(run):
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def take_turn(run, cores):
    """The last answer, and the time of each run."""
    os.sched_setaffinity(0, CORES[:cores])
    times, end = [], perf_counter() + TURN
    while (start := perf_counter()) < end or not times:
        answer = run()
        times.append(perf_counter() - start)
    return answer, times


def entrants_of(race, data):
    entrants = {"ordsurv": lambda: race.ours(data, 1)}
    if race.interfaces:
        entrants |= dict(other_interfaces(race, data))
    if race.large and len(CORES) > 1:
        entrants["two cores"] = lambda: race.ours(data, 2)
    for name, peer in race.peers.items():
        try:
            entrants[name] = peer.prepare(data)
        except pytest.skip.Exception:
            continue  # the table says that it was not run
    return entrants


def check(race, entrant, answer, expected):
    peer = race.peers.get(entrant)
    if peer is None:
        rtol = 0 if entrant in ("ordsurv", "two cores") else 1e-9
        np.testing.assert_allclose(race.read(answer), expected, rtol, rtol, err_msg=entrant)
    elif peer.rtol is not None:  # a peer may give only the first numbers, such as no errors
        answer = np.ravel(answer)
        expected = expected[: len(answer)]
        floor = peer.rtol * np.nanmedian(np.abs(expected))
        np.testing.assert_allclose(answer, expected, peer.rtol, floor, err_msg=entrant)


def has_finished(race, entrant, times):
    if entrant in race.peers and race.peers[entrant].once:
        return bool(times)
    return len(times) >= RUNS and sum(times) >= SECONDS


@pytest.mark.parametrize("name", RACES)
def test_race(record, name):
    """Entrants take turns, so that a change in the machine's pace touches them all."""
    os.sched_setaffinity(0, CORES[:1])
    race = RACES[name]
    data = race.data()
    expected, entrants = race.read(race.ours(data, 1)), entrants_of(race, data)
    times = {entrant: [] for entrant in entrants}
    while waiting := [x for x in entrants if not has_finished(race, x, times[x])]:
        for entrant in waiting:
            answer, more = take_turn(entrants[entrant], 2 if entrant == "two cores" else 1)
            if not times[entrant]:
                check(race, entrant, answer, expected)
            times[entrant] += more
    memory = None
    if race.matrix_bytes:
        os.sched_setaffinity(0, CORES[:2])
        memory = peak_bytes(lambda: race.ours(data, 2)) / race.matrix_bytes
    record(race, {entrant: median(all_times) for entrant, all_times in times.items()}, memory)
