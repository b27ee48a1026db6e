"""Fits on two Dask workers: past their memory, and beside one core in memory."""

import logging
import os
from contextlib import contextmanager
from statistics import median
from time import perf_counter

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait
from inputs import names
from numpy.testing import assert_allclose

import ordsurv

COLUMNS = names(10)
SLOPES = np.linspace(-0.5, 0.5, 10)
FITS = {
    "Cox": lambda data: ordsurv.cox(
        data, entry="entry", time="time", event="event", covariates=COLUMNS, threads=1
    ),
    "ordinal": lambda data: ordsurv.ordinal(data, outcome="rating", covariates=COLUMNS, threads=1),
}
PARTITION = 500_000


def loan_months(number):
    rng = np.random.default_rng(number)
    x = rng.standard_normal((10, PARTITION))
    eta, entry = SLOPES @ x, rng.integers(0, 360, PARTITION).astype(float)
    return pd.DataFrame(dict(zip(COLUMNS, x, strict=True))).assign(
        entry=entry,
        time=entry + 1,
        event=rng.random(PARTITION) < -np.expm1(-0.002 * np.exp(eta)),
        rating=np.digitize(eta + rng.logistic(size=PARTITION), np.linspace(-3, 3, 9)),
    )


@contextmanager
def two_workers(memory, folder):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory,
            local_directory=folder,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def timed(run):
    start = perf_counter()
    return run(), perf_counter() - start


def peak_bytes():
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


@pytest.fixture(autouse=True)
def every_core():
    os.sched_setaffinity(0, range(os.cpu_count()))


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    for number in range(100):
        loan_months(number).to_parquet(folder / f"{number}.parquet", use_dictionary=False)
    yield folder
    for file in folder.iterdir():
        file.unlink()


@pytest.mark.parametrize("name", FITS)
def test_fifty_million_rows(name, book, tmp_path, capsys):
    with two_workers("950MB", tmp_path) as client:  # the covariates alone are 4,000 MB
        processes = client.run(os.getpid)
        fit, seconds = timed(lambda: FITS[name](dd.read_parquet(book)))
        peaks = [f"{peak / 1e6:,.0f}" for peak in client.run(peak_bytes).values()]
        restarted = client.run(os.getpid) != processes
    with capsys.disabled():
        print(
            f"\n{name}, 50,000,000 x 10: {seconds:.0f} s; the workers peak at "
            f"{' and '.join(peaks)} MB{', after a restart' * restarted}"
        )
    assert fit.nobs == 50_000_000
    assert_allclose((fit.params[COLUMNS] - SLOPES) / fit.bse[COLUMNS], 0, atol=5)


@pytest.mark.parametrize("name", FITS)
def test_beside_one_core_in_memory(name, tmp_path, capsys):
    with two_workers("6GB", tmp_path):
        spread = dd.from_map(loan_months, range(20)).persist()
        wait(spread)
        frame = pd.concat(map(loan_months, range(20)), ignore_index=True)
        runs = [[timed(lambda d=d: FITS[name](d)) for d in (spread, frame)] for _ in range(3)]
    workers, alone = (median(run[k][1] for run in runs) for k in (0, 1))
    with capsys.disabled():
        print(
            f"\n{name}, 10,000,000 x 10: {workers:.2f} s on two workers and {alone:.2f} s on one "
            f"core, {workers / alone:.2f} times as long"
        )
    assert_allclose(runs[0][0][0].params, runs[0][1][0].params, 1e-8)
