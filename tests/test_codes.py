"""The core's quick ways to number and to rank values, against pandas and NumPy."""

import threading
import weakref
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ordsurv import _core
from ordsurv._axes import axis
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
    "about 32 bits": np.array([2**31 - 2, 2**31 - 1, 2**31]),
    "about minus 32 bits": np.array([-(2**31) - 1, -(2**31), 1 - 2**31]),
    "alike in 32 bits": np.array([5, 2**32 + 5, -(2**32) + 6]),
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
    for given in (
        column,
        column.copy(),
        pd.Categorical(column, pd.Series(pool).dropna().sort_values()),
    ):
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
@pytest.mark.parametrize("rows", [0, 5, 3000, 5000])
def test_polars_labels(dtype, pool, rows):
    values = RNG.choice(np.array(pool, object), rows + 3).tolist()
    series = pl.Series("x", ["z", *values], dtype)[4:]
    codes, found = columns.factorize(Table(series.to_frame()).column("x"))
    assert [[*found, None][k] for k in codes] == series.to_list()
    order = "zbac" if dtype == pl.Enum else "abc"
    assert found == [label for label in order if label in series.to_list()]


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


TEXTS = {
    "each length": ["x" * k for k in range(40)] + [None],
    "one byte apart": [
        f"{'a' * k}b{'a' * (size - k)}" for size in (11, 12, 30) for k in range(size)
    ],
    "with zero bytes": ["", "\0", "a", "a\0", "\0a", None],
    "many": [*WORDS, *(f"a long identifier {word}" for word in WORDS), None],
    "only gaps": [None],
}


@pytest.mark.parametrize("rows", [0, 1, 50, 30_000])
@pytest.mark.parametrize("pool", TEXTS.values(), ids=TEXTS)
def test_text_in_each_arrow_layout(pool, rows):
    values = [pool[k] for k in RNG.integers(len(pool), size=rows + 5)]
    labels = [x for x in dict.fromkeys(values[3:-2]) if x is not None]
    places = dict(zip(labels, range(len(labels)), strict=True))
    expected = [places.get(x, -1) for x in values[3:-2]]
    chunks = [values[: rows // 3], [], values[rows // 3 :]]
    polars = pl.concat([pl.Series("x", chunk, pl.String) for chunk in chunks], rechunk=False)[3:-2]
    for kind in (pa.string(), pa.large_string()):
        codes, firsts = _core.number_arrow(pa.chunked_array(chunks, kind)[3:-2])
        assert (codes.tolist(), [values[3 + k] for k in firsts]) == (expected, labels)
    for column in (
        Table(polars.to_frame()).labels("x"),
        Table(polars.cast(pl.Categorical).to_frame()).labels("x"),
        pd.array(values, "string[pyarrow]")[3:-2],
    ):
        codes, found = columns.factorize(column, sort=False)
        assert (codes.tolist(), found) == (expected, labels)
        assert columns.factorize(column)[1] == sorted(labels)


def test_what_lies_under_an_arrow_gap_is_ignored():
    whole = pa.array(["a", "a text of more than twelve bytes", "b", "a"])
    masked = pa.Array.from_buffers(whole.type, 4, [pa.py_buffer(b"\x09"), *whole.buffers()[1:]])
    assert _core.number_arrow(pa.chunked_array([masked]))[0].tolist() == [0, -1, -1, 0]


@pytest.mark.parametrize("count", [3, 300, 70_000])
def test_an_enum_of_any_width(count):
    levels = [str(k) for k in range(count, 0, -1)]
    frame = pl.DataFrame({"x": pl.Series(["1", None, str(count), "1"], dtype=pl.Enum(levels))})
    assert Table(frame).column("x").codes.tolist() == [count - 1, -1, 0, count - 1]


@pytest.mark.parametrize("start", [0, 1, 8, 63, 64, 70])
@pytest.mark.parametrize("rows", [1, 7, 64, 65, 1000])
def test_polars_floats_with_gaps(start, rows):
    values = RNG.choice([1.5, -np.inf, 0, np.nan], start + rows + 3) * RNG.random(start + rows + 3)
    parts = np.array_split(values, 3 if rows > 64 else 1)
    series = pl.concat([pl.Series("x", x, nan_to_null=True) for x in parts], rechunk=False)
    assert_array_equal(Table(series.to_frame()[start:-3]).column("x"), values[start:-3])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("step", [1, -1, 2])
def test_many_columns_read_at_once(order, step):
    frame = pd.DataFrame(np.asarray(RNG.random((9, 120)), order=order)).add_prefix("x")
    mixed = frame.assign(
        x4=2**60 + 1, x6="a", x8=np.float32(0.1), x10=pd.array([None] * 9, "Float64")
    )
    for data in (frame, mixed, mixed.rename(columns={"x12": 12})):
        names = data.columns[::step].tolist()
        for name, column in Table(data).columns(names).items():
            pd.testing.assert_series_equal(pd.Series(column, name=name), data[name])
    with pytest.raises(ValueError, match="2 columns named 'x2'"):
        Table(frame.rename(columns={"x0": "x2"})).columns(frame.columns[1:].tolist())


@pytest.mark.parametrize("labels", [["a", "b"], [1, 2], [1, "a"], [0.5, 2.0]])
def test_writing_into_a_results_labels_leaves_later_results_alone(labels):
    for handle in (np.asarray, pd.Series, lambda index: index.array):
        with suppress(ValueError):  # pandas 3 makes some of them read-only
            written = handle(axis(labels))
            written[0] = labels[1]
        assert axis(labels).tolist() == labels


@pytest.mark.parametrize("keys", [1, 64, 65])
@pytest.mark.parametrize("rows", [3, 1025, 1027, 5000])
def test_tally(keys, rows):
    key, weight = RNG.integers(keys, size=rows, dtype=np.int32), RNG.integers(9, size=rows) / 4
    chosen = RNG.random(rows) < 0.5
    assert_array_equal(_core.tally(key, keys, None, None), np.bincount(key, None, keys))
    assert_array_equal(
        _core.tally(key, keys, weight, chosen), np.bincount(key, weight * chosen, keys)
    )


def test_a_polars_column_of_arrays_is_refused():
    with pytest.raises(ValueError, match="'x' must be one-dimensional"):
        Table(pl.DataFrame({"x": np.ones((6, 2))})).column("x")


def test_whole_numbers_of_any_size_are_read_as_numpy_casts_them():
    ends = [0, -1, 2**63 - 1, -(2**63), 2**53 + 1, 2**32, -(2**32), 2**31]
    values = np.append(RNG.integers(-(2**63), 2**63, 999) >> RNG.integers(64, size=999), ends)
    read, _ = _core.Columns([(values, None, -1)], len(values)).predict(np.zeros(1), np.ones(1))
    assert_array_equal(read, values.astype(float))
