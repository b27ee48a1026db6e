"""The core's quick ways to number and to rank values, against pandas and NumPy."""

import threading
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ordsurv._design import columns
from ordsurv._design.frames import Table
from ordsurv._engine.blocks import Workers
from ordsurv._engine.ranks import rank

RNG = np.random.default_rng(0)
WORDS = np.array([f"{k}{'é' * (k % 3)}" for k in range(3000)], object)
POOLS = {
    "grades": np.arange(7),
    "sparse": np.array([-900, -1, 0, 5, 3000], np.int32),
    "far apart": np.array([0, 10**9, -(10**12)]),
    "beyond a float's digits": 2**60 + np.arange(3),
    "narrow": np.array([-128, 0, 127], np.int8),
    "unsigned": np.array([0, 2**64 - 1], np.uint64),
    "flags": np.array([True, False]),
    "bytes": np.array([0, 255], np.uint8),
    "floats with gaps": np.array([-2, -1, 0, 1, np.nan], np.float32),
    "only gaps": np.array([np.nan]),
    "fractions": np.array([1, 2, 2.5, 1e-300]),
    "infinite": np.array([1, np.inf, -np.inf]),
    "text": WORDS,
    "text with gaps": np.array(["b", "", "a", None, np.nan], object),
    "text with other gaps": np.array(["b", "a", pd.NA, pd.NaT], object),
    "no text": np.array([None], object),
}


@pytest.mark.parametrize("rows", [0, 1, 7, 129, 20_001])
@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_factorize(pool, rows):
    column = RNG.choice(pool, 2 * rows)[::-2]
    expected, labels = pd.factorize(column, sort=True)
    for given in (column, pd.Categorical(column, pd.Series(pool).dropna().sort_values())):
        codes, found = columns.factorize(given)
        assert_array_equal(codes, expected)
        assert [(type(x), x) for x in found] == [(type(x), x) for x in labels.tolist()]
        codes, found = columns.factorize(given, sort=False)
        assert [found[k] for k in codes[codes >= 0]] == column[expected >= 0].tolist()
    complete = column[expected >= 0]
    codes, count = columns.number_groups(complete)
    assert_array_equal(codes, pd.factorize(complete)[0])
    assert count == len(labels)


def test_equal_text_in_separate_objects_is_one_label():
    column = RNG.choice(WORDS, 20_000).astype(str).astype(object)
    assert_array_equal(columns.factorize(column)[0], pd.factorize(column, sort=True)[0])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["z", "b", "a", "c"])])
@pytest.mark.parametrize("pool", [["b", "c", "a"], ["c", None, "a"], [None]])
@pytest.mark.parametrize("rows", [0, 5, 3000])
def test_polars_labels(dtype, pool, rows):
    values = RNG.choice(np.array(pool, object), rows + 3).tolist()
    series = pl.Series("x", ["z", *values], dtype)[4:]
    codes, found = columns.factorize(Table(series.to_frame()).column("x"))
    assert [[*found, None][k] for k in codes] == series.to_list()
    assert found == series.drop_nulls().unique().sort().to_list()


def test_big_endian_whole_numbers():
    assert columns.factorize(np.array([7, 2, 7], ">i4"))[1] == [2, 7]


def test_an_unordered_arrow_dictionary_has_sorted_levels():
    coded = pa.DictionaryArray.from_arrays([0, 1, 2, 3, None], ["b", None, "a", "b", "unused"])
    codes, found = columns.factorize(Table(pa.table({"x": coded})).column("x"))
    assert (codes.tolist(), found) == ([1, -1, 0, 1, -1], ["a", "b"])


GRIDS = {
    "even": lambda size: np.arange(size, dtype=float),
    "skewed": lambda size: np.sort(np.exp(20 * RNG.normal(size=size))),
    "repeats": lambda size: np.sort(RNG.integers(3, size=size)).astype(float),
    "open ends": lambda size: np.r_[-np.inf, np.arange(size), np.inf],
    "adjacent floats": lambda size: 1 + np.arange(size) * 2.0**-52,
    "subnormal": lambda size: np.arange(size) * 5e-324,
    "wider than a float": lambda size: np.linspace(-1, 1, size) * 1.7e308,
}


@pytest.mark.parametrize("size", [1, 2, 6, 7, 12, 13, 24, 25, 1000, 40_000])
@pytest.mark.parametrize("make", GRIDS.values(), ids=GRIDS)
def test_rank(make, size):
    grid = make(size)
    near = [grid, np.nextafter(grid, np.inf), np.nextafter(grid, -np.inf)]
    values = RNG.permutation(np.concatenate([*near, [np.inf, -np.inf, 0, -1e308, 1e308]]))
    with Workers(2) as workers:
        for some in (values, values[:17], values[:1]):
            assert_array_equal(rank(grid, some, workers), grid.searchsorted(some, "right"))


def test_a_helper_that_starts_late_keeps_nothing_alive():
    with Workers(2) as workers:
        workers.map(abs, [(1,), (2,)])
        workers._pool.submit((go_on := threading.Event()).wait)
        matrix = np.ones(3)
        sums, watched = workers.map(matrix.sum, [(), ()]), weakref.ref(matrix)
        del matrix
        is_freed = watched() is None
        go_on.set()
    assert sums == [3, 3]
    assert is_freed
